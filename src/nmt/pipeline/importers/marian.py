"""Marian, as the OPUS-MT models are published (Tiedemann and Thottingal 2020)."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from sentencepiece import SentencePieceProcessor

from nmt.engine.model.architecture import Weights
from nmt.engine.model.settings import Model
from nmt.engine.text.languages import Match, base, closest, is_tag, script
from nmt.pipeline.importers.converted import Converted, Layout, by_layer
from nmt.system.errors import NmtError
from nmt.system.progress import say

_ACTIVATIONS = {"swish": "swish", "silu": "swish", "relu": "relu", "gelu": "gelu"}
_OWN_TAGS = {"pob": "pt-BR"}
_SERBO_CROATIAN = ["sr", "hr", "bs"]
_MATRICES = {
    "self_in": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_out": ["self_attn.out_proj"],
    "feed_in": ["fc1"],
    "feed_out": ["fc2"],
}
_CROSS_MATRICES = {
    "cross_query": ["encoder_attn.q_proj"],
    "cross_memory": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_out": ["encoder_attn.out_proj"],
}


def convert(folder: Path, name: str, config: dict[str, Any], tensors: Weights, languages: tuple[str, str]) -> Converted:
    alike = all(config[f"encoder_{key}"] == config[f"decoder_{key}"] for key in ("ffn_dim", "attention_heads"))
    if not (
        alike and config.get("share_encoder_decoder_embeddings", True) and config["activation_function"] in _ACTIVATIONS
    ):
        raise NmtError(
            f"{name} is a variant of Marian that nmt lacks, such as one with two vocabularies. Choose another."
        )
    model = Model.model_validate(
        {
            "encoder_layers": config["encoder_layers"],
            "decoder_layers": config["decoder_layers"],
            "width": config["d_model"],
            "feed_forward": config["encoder_ffn_dim"],
            "heads": config["encoder_attention_heads"],
            "norm_position": "post",
            "activation": _ACTIVATIONS[config["activation_function"]],
            "biases": "all",
            "scaled": ["embeddings", "queries"] if config.get("scale_embedding") else ["queries"],
        }
    )
    tensors = {key.removeprefix("model."): value for key, value in tensors.items()}
    embedding = tensors["encoder.embed_tokens.weight" if "encoder.embed_tokens.weight" in tensors else "shared.weight"]
    weights = {
        "embedding": embedding,
        "output_bias": tensors.get("final_logits_bias", np.zeros(len(embedding), np.float32)).ravel(),
    }
    weights |= layout(model).stacked(tensors)

    ids = json.loads((folder / "vocab.json").read_bytes())
    by_row = {row: piece for piece, row in ids.items()}
    pieces = [by_row.get(row, f"<extra_{row}>") for row in range(len(embedding))]
    source, target = (SentencePieceProcessor(model_file=str(folder / f"{side}.spm")) for side in ("source", "target"))
    special = ids["<unk>"], config["decoder_start_token_id"], config["eos_token_id"]
    return Converted(model, weights, source, target, pieces, special, _prefix(folder, name, pieces, languages))


def layout(model: Model) -> Layout:
    names = {}
    for stack, layers in (("encoder", model.encoder_layers), ("decoder", model.decoder_layers)):
        is_decoder = stack == "decoder"
        for key, parts in (_MATRICES | (_CROSS_MATRICES if is_decoder else {})).items():
            for kind, suffix in (("weight", ""), ("bias", "_bias")):
                names[f"{stack}.{key}{suffix}"] = by_layer(f"{stack}.layers.{{layer}}.{{part}}.{kind}", layers, parts)
        norms = ["self_attn", *(["encoder_attn"] if is_decoder else []), "final"]
        for kind, key in (("weight", "norm_gain"), ("bias", "norm_shift")):
            own = (f"{stack}.layers.{layer}.{norm}_layer_norm.{kind}" for layer in range(layers) for norm in norms)
            names[f"{stack}.{key}"] = [[name] for name in own]
    return Layout(names)


def _prefix(folder: Path, name: str, pieces: list[str], languages: tuple[str, str]) -> list[str]:
    """Check the languages. A model with several target languages is told which one by a piece such as >>deu<<."""
    path = folder / "tokenizer_config.json"
    settings = json.loads(path.read_bytes()) if path.exists() else {}
    targets = {
        _OWN_TAGS.get(found[1], found[1]): piece for piece in pieces if (found := re.fullmatch(r">>(.+)<<", piece))
    }
    stated = [str(settings.get(f"{side}_lang") or "").split("+") for side in ("source", "target")]
    if {"sh", "hbs"} & set(stated[0]):
        stated[0] += _SERBO_CROATIAN
    for tags, wanted in zip((stated[0], list(targets) or stated[1]), languages, strict=True):
        if base(wanted) in map(base, tags):
            continue
        if tags == list(targets) or all(is_tag(base(tag)) and base(tag) != "mul" for tag in tags):
            known = " → ".join(", ".join(each[:12]) for each in (stated[0], list(targets) or stated[1]))
            raise NmtError(
                f"{name} translates {known}, not {' → '.join(languages)}. Choose a model for your languages."
            )
        say(f"Note: {name} does not list its languages. Check on its model card that it has {wanted}.")
    wanted = languages[1]
    # A bare >>cmn<< would leave the script open.
    scripted = [tag for tag in targets if base(tag) == base(wanted) == "zh" and tag.endswith(script(wanted))]
    fitting = scripted or closest(targets, wanted, Match.LOOSE) or [tag for tag in targets if base(tag) == base(wanted)]
    return [targets[tag] for tag in fitting[:1]]
