"""T5 (Raffel et al. 2020), which is told its task by a prefix."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from sentencepiece import SentencePieceProcessor

from nmt.model.architecture import MAX_RELATIVE_DISTANCE, RELATIVE_BUCKETS, Weights
from nmt.model.importers.converted import Converted, stacked
from nmt.model.settings import Model
from nmt.system.errors import NmtError
from nmt.text.languages import base

_SUPPORTED = {
    "feed_forward_proj": "relu",
    "tie_word_embeddings": True,
    "scale_decoder_outputs": True,
    "layer_norm_epsilon": 1e-6,
    "relative_attention_num_buckets": RELATIVE_BUCKETS,
    "relative_attention_max_distance": MAX_RELATIVE_DISTANCE,
}
_SUBLAYERS = {
    "self": ("SelfAttention", {"in": ["q", "k", "v"], "out": ["o"]}),
    "cross": ("EncDecAttention", {"query": ["q"], "memory": ["k", "v"], "out": ["o"]}),
    "feed": ("DenseReluDense", {"in": ["wi"], "out": ["wo"]}),
}


def convert(folder: Path, name: str, config: dict[str, Any], tensors: Weights, languages: tuple[str, str]) -> Converted:
    for key, value in (_SUPPORTED | {"d_kv": config["d_model"] // config["num_heads"]}).items():
        if config.get(key, value) != value:
            raise NmtError(
                f"{name} is a variant of T5 that nmt lacks: its {key} is {config[key]}. "
                "Use t5-small, t5-base or t5-large."
            )
    model = Model(
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        width=config["d_model"],
        feed_forward=config["d_ff"],
        heads=config["num_heads"],
        norm="rms",
        positions="relative",
        biases="none",
        scaled=["outputs"],
    )
    weights = {"embedding": tensors["shared.weight"]}
    for stack, layers in (("encoder", model.encoder_layers), ("decoder", model.decoder_layers)):
        kinds = [kind for kind in _SUBLAYERS if kind != "cross" or stack == "decoder"]
        for index, kind in enumerate(kinds):
            module, matrices = _SUBLAYERS[kind]
            pattern = f"{stack}.block.{{layer}}.layer.{index}.{module}.{{part}}.weight"
            weights |= {
                f"{stack}.{kind}_{key}": stacked(tensors, pattern, layers, parts) for key, parts in matrices.items()
            }
        norms = [f"block.{layer}.layer.{index}.layer_norm" for layer in range(layers) for index in range(len(kinds))]
        weights[f"{stack}.norm_gain"] = np.stack(
            [tensors[f"{stack}.{each}.weight"] for each in (*norms, "final_layer_norm")]
        )
        weights[f"{stack}.position_bias"] = tensors[
            f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        ]
    subwords = SentencePieceProcessor(model_file=str(folder / "spiece.model"))
    pieces = [
        subwords.id_to_piece(row) if row < len(subwords) else f"<extra_{row}>"
        for row in range(len(weights["embedding"]))
    ]
    special = subwords.unk_id(), config.get("decoder_start_token_id") or 0, config["eos_token_id"]
    return Converted(
        model,
        weights,
        subwords,
        subwords,
        pieces,
        special,
        subwords.encode(_prefix(config, name, languages), out_type=str),
    )


def _prefix(config: dict[str, Any], name: str, languages: tuple[str, str]) -> str:
    tasks = {
        (base(found[1]), base(found[2])): settings.get("prefix", "")
        for task, settings in (config.get("task_specific_params") or {}).items()
        if (found := re.fullmatch(r"translation_(\w+)_to_(\w+)", task))
    }
    wanted = base(languages[0]), base(languages[1])
    if wanted not in tasks:
        known = ", ".join(" → ".join(pair) for pair in tasks) or "no languages that its config.json names"
        raise NmtError(f"{name} translates {known}, not {' → '.join(languages)}. Choose a model for your languages.")
    return str(tasks[wanted])
