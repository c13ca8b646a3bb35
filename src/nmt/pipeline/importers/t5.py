"""T5 (Raffel et al. 2020) and its version 1.1, as in Flan-T5, mT5 and MADLAD-400. A prefix tells it its task."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from sentencepiece import SentencePieceProcessor

from nmt.engine.model.architecture import MAX_RELATIVE_DISTANCE, RELATIVE_BUCKETS, Weights
from nmt.engine.model.settings import Model
from nmt.engine.text.languages import base, closest
from nmt.pipeline.importers.converted import Converted, Layout, by_layer
from nmt.system.errors import NmtError

_SUPPORTED = {
    "layer_norm_epsilon": 1e-6,
    "relative_attention_num_buckets": RELATIVE_BUCKETS,
    "relative_attention_max_distance": MAX_RELATIVE_DISTANCE,
}
_SUBLAYERS = {
    "self": ("SelfAttention", {"in": ["q", "k", "v"], "out": ["o"]}),
    "cross": ("EncDecAttention", {"query": ["q"], "memory": ["k", "v"], "out": ["o"]}),
    "feed": ("DenseReluDense", {"in": ["wi"], "out": ["wo"]}),
}
POSITION_BIASES = {
    f"{stack}.position_bias": f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
    for stack in ("encoder", "decoder")
}


def convert(folder: Path, name: str, config: dict[str, Any], tensors: Weights, languages: tuple[str, str]) -> Converted:
    activation = config.get("feed_forward_proj", "relu")
    for key, value in (_SUPPORTED | {"feed_forward_proj": "gated-gelu" if activation != "relu" else "relu"}).items():
        if config.get(key, value) != value:
            raise NmtError(f"{name} is a variant of T5 that nmt lacks: its {key} is {config[key]}. Choose another.")
    embedding = tensors["shared.weight" if "shared.weight" in tensors else "decoder.embed_tokens.weight"]
    output = tensors.get("lm_head.weight", embedding)  # transformers 5 calls every T5 tied, so the weights decide
    model = Model(
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        width=config["d_model"],
        feed_forward=config["d_ff"],
        heads=config["num_heads"],
        head_width=None if config["d_kv"] * config["num_heads"] == config["d_model"] else config["d_kv"],
        activation=activation,
        tied_output=np.array_equal(output, embedding),
        norm="rms",
        positions="relative",
        biases="none",
        scaled=["outputs"] if config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)) else [],
    )
    weights = {"embedding": embedding} | ({} if model.tied_output else {"output": output})
    weights |= layout(model).stacked(tensors) | {name: tensors[theirs] for name, theirs in POSITION_BIASES.items()}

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
        subwords.encode(_prefix(config, pieces, name, languages), out_type=str),
    )


def layout(model: Model) -> Layout:
    names: dict[str, list[list[str]]] = {}
    for stack, layers in (("encoder", model.encoder_layers), ("decoder", model.decoder_layers)):
        kinds = [kind for kind in _SUBLAYERS if kind != "cross" or stack == "decoder"]
        for index, kind in enumerate(kinds):
            module, matrices = _SUBLAYERS[kind]
            if kind == "feed" and model.is_gated:
                matrices = matrices | {"in": ["wi_0", "wi_1"]}
            pattern = f"{stack}.block.{{layer}}.layer.{index}.{module}.{{part}}.weight"
            names |= {f"{stack}.{kind}_{key}": by_layer(pattern, layers, parts) for key, parts in matrices.items()}
        norms = [f"block.{layer}.layer.{index}.layer_norm" for layer in range(layers) for index in range(len(kinds))]
        names[f"{stack}.norm_gain"] = [[f"{stack}.{each}.weight"] for each in (*norms, "final_layer_norm")]
    return Layout(names)


def _prefix(config: dict[str, Any], pieces: list[str], name: str, languages: tuple[str, str]) -> str:
    if config["model_type"] == "mt5":  # it has learnt no task yet
        return ""
    if targets := [found[1] for piece in pieces if (found := re.fullmatch(r"<2(\w+)>", piece))]:  # MADLAD-400
        if not (tags := closest(targets, languages[1])):
            raise NmtError(f"{name} does not translate into {languages[1]}. Choose a model for your languages.")
        return f"<2{tags[0]}>"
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
