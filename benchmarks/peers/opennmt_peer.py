"""Train with OpenNMT-tf, inside its own environment: python opennmt_peer.py SETTINGS.json

Without a `recipe` in the settings, it trains the published Transformer at a constant rate.
"""

import json
import logging
import sys
from pathlib import Path

import tensorflow as tf

settings = json.loads(Path(sys.argv[1]).read_text())
tf.config.threading.set_intra_op_parallelism_threads(settings["intra_threads"])
tf.config.threading.set_inter_op_parallelism_threads(settings["inter_threads"])
tf.get_logger().setLevel(logging.INFO)

import opennmt  # noqa: E402  (it starts TensorFlow, after which threads cannot be set)

shape, recipe = settings["model"], settings.get("recipe", {})
relative = {"position_encoder_class": None, "maximum_relative_position": 8} if recipe else {}
model = opennmt.models.Transformer(
    source_inputter=opennmt.inputters.WordEmbedder(shape["width"]),
    target_inputter=opennmt.inputters.WordEmbedder(shape["width"]),
    num_layers=(shape["encoder_layers"], shape["decoder_layers"]),
    num_units=shape["width"],
    num_heads=shape["heads"],
    ffn_inner_dim=shape["feed_forward"],
    dropout=shape["dropout"],
    attention_dropout=0,
    ffn_dropout=0,
    share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
    mha_bias=False,
    output_layer_bias=False,
    **relative,
)
config = {
    "model_dir": "peer-model",
    "data": {
        "train_features_file": "peer.source",
        "train_labels_file": "peer.target",
        "source_vocabulary": "peer.vocabulary",
        "target_vocabulary": "peer.vocabulary",
    },
    "params": {
        "optimizer": "Adam",
        "optimizer_params": {"beta_1": 0.9, "beta_2": 0.98},
        "learning_rate": 0.0002,
        "label_smoothing": 0.1,
        "average_loss_in_time": True,
    },
    "train": {
        "batch_type": "tokens",
        "batch_size": settings["batch_tokens"],
        "length_bucket_width": 1,
        "sample_buffer_size": -1,
        "max_step": settings["steps"],
        "save_summary_steps": settings["steps_per_line"],
        "save_checkpoints_steps": None,
        "maximum_features_length": 256,
        "maximum_labels_length": 256,
    },
}
if recipe:
    config["params"] |= {
        "learning_rate": recipe["learning_rate"],
        "decay_type": "CosineAnnealing",
        "decay_params": {"max_step": settings["steps"], "warmup_steps": settings["steps"] // 8},
        "beam_width": 1,
        "maximum_decoding_length": 170,
    }
    config["train"]["length_bucket_width"] = recipe["bucket_width"]
    config["infer"] = {"batch_size": 64, "length_bucket_width": 5}
if recipe.get("guided"):
    config["data"]["train_alignments"] = "peer.alignments"
    # It adds a mean over the tokens to the sum of their losses, so the weight has to grow with the batch.
    config["params"] |= {"guided_alignment_type": "ce", "guided_alignment_weight": 0.5 * settings["batch_tokens"]}
runner = opennmt.Runner(model, config, seed=1, jit_compile=settings["xla"])
runner.train()
if settings.get("translates"):
    runner.infer("peer.dev", "peer.translations")
