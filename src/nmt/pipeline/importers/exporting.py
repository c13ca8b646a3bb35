"""Writing a model that was imported from the transformers library, and fine-tuned, back in that library's layout."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from nmt.engine.model.adapters import read_part
from nmt.engine.model.architecture import BEGIN, END, MAX_POSITIONS, UNKNOWN, WEIGHTS, Weights
from nmt.engine.model.card import ModelCard
from nmt.engine.model.vocabulary import Vocabulary
from nmt.engine.text.languages import base
from nmt.pipeline.importers import marian, t5
from nmt.system.errors import NmtError
from nmt.system.storage import write_json

MAX_LENGTH = 512
Written = tuple[dict[str, Any], Weights]  # the configuration and the tensors


def write_for_transformers(model: Path, folder: Path) -> None:
    """A model folder has whole weights, so its adapters are merged already."""
    card = ModelCard.of(model)
    own = card.model
    families = {("rms", "pre", "relative", "none"): _t5, ("layer", "post", "sinusoidal", "all"): _marian}
    write, vocabulary = families.get((own.norm, own.norm_position, own.positions, own.biases)), Vocabulary.load(model)
    if not write or not vocabulary.listed or vocabulary.has_case_marks:
        raise NmtError(
            "The transformers library has no architecture for a model that nmt trained from scratch, only for a "
            "fine-tuned T5 or Marian. Export it in the default format, ctranslate2, by leaving out --format."
        )
    config, tensors = write(card, read_part(model, WEIGHTS), vocabulary, folder)
    special = {name: config[name] for name in ("pad_token_id", "eos_token_id", "decoder_start_token_id")}
    search = {"num_beams": card.beam_size, "max_length": MAX_LENGTH, "suppress_tokens": config.pop("unwanted")}
    write_json(folder / "config.json", config | {"is_encoder_decoder": True})
    write_json(folder / "generation_config.json", special | search)
    arrays = {name: np.ascontiguousarray(each) for name, each in tensors.items()}
    (folder / "model.safetensors").write_bytes(safetensors.numpy.save(arrays, {"format": "pt"}))


def _t5(card: ModelCard, weights: Weights, vocabulary: Vocabulary, folder: Path) -> Written:
    """There, a piece's row is its number in the subword model."""
    model, subwords = card.model, vocabulary.source
    special = {subwords.pad_id(): BEGIN, subwords.eos_id(): END, subwords.unk_id(): UNKNOWN}
    rows = [
        special.get(index, vocabulary.ids.get(subwords.id_to_piece(index), UNKNOWN)) for index in range(len(subwords))
    ]
    tensors = t5.layout(model).unstacked(weights) | {"shared.weight": weights["embedding"][rows]}
    tensors |= {theirs: weights[name] for name, theirs in t5.POSITION_BIASES.items()}
    tensors |= {} if model.tied_output else {"lm_head.weight": weights["output"][rows]}
    (folder / "spiece.model").write_bytes(subwords.serialized_model_proto())
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "T5Tokenizer", "extra_ids": 0})
    task = f"translation_{base(card.text.source_lang)}_to_{base(card.text.target_lang)}"
    config = {
        "model_type": "t5",
        "architectures": ["T5ForConditionalGeneration"],
        "vocab_size": len(rows),
        "num_layers": model.encoder_layers,
        "num_decoder_layers": model.decoder_layers,
        "d_model": model.width,
        "d_ff": model.feed_forward,
        "d_kv": model.head_size,
        "num_heads": model.heads,
        "feed_forward_proj": model.activation,
        "tie_word_embeddings": model.tied_output,
        "scale_decoder_outputs": "outputs" in model.scaled,
        "task_specific_params": {task: {"prefix": vocabulary.prefix_text}},
        "pad_token_id": subwords.pad_id(),
        "decoder_start_token_id": subwords.pad_id(),
        "eos_token_id": subwords.eos_id(),
        "unwanted": [subwords.pad_id(), subwords.unk_id()],
    }
    return config, tensors


def _marian(card: ModelCard, weights: Weights, vocabulary: Vocabulary, folder: Path) -> Written:
    model = card.model
    tensors = {f"model.{name}": each for name, each in marian.layout(model).unstacked(weights).items()}
    tensors |= {"model.shared.weight": weights["embedding"], "final_logits_bias": weights["output_bias"][None]}
    for side in ("source", "target"):
        (folder / f"{side}.spm").write_bytes(getattr(vocabulary, side).serialized_model_proto())
    write_json(
        folder / "vocab.json", {"<pad>" if row == BEGIN else piece: row for piece, row in vocabulary.ids.items()}
    )
    languages = card.text.model_dump(include={"source_lang", "target_lang"})
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "MarianTokenizer"} | languages)
    config = {
        "model_type": "marian",
        "architectures": ["MarianMTModel"],
        "vocab_size": len(vocabulary.pieces),
        "d_model": model.width,
        "activation_function": model.activation,
        "scale_embedding": "embeddings" in model.scaled,
        "max_position_embeddings": MAX_POSITIONS,
        "pad_token_id": BEGIN,
        "decoder_start_token_id": BEGIN,
        "eos_token_id": END,
        "forced_eos_token_id": END,
        "unwanted": [BEGIN, UNKNOWN],
    }
    for stack, layers in (("encoder", model.encoder_layers), ("decoder", model.decoder_layers)):
        config |= {
            f"{stack}_layers": layers,
            f"{stack}_ffn_dim": model.feed_forward,
            f"{stack}_attention_heads": model.heads,
        }
    return config, tensors
