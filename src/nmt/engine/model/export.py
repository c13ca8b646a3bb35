"""Writing a model folder: CTranslate2's files, the vocabulary and a card that describes them."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from ctranslate2.specs import Activation, TransformerDecoderSpec, TransformerEncoderSpec, TransformerSpec

from nmt.engine.model.architecture import MAX_RELATIVE_DISTANCE, WEIGHTS, Weights, position_encodings
from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.model.settings import Model
from nmt.engine.model.vocabulary import Vocabulary, copy_vocabulary

DEEP_DECODER = 4
_ACTIVATIONS = {
    "relu": Activation.RELU,
    "swish": Activation.SWISH,
    "gelu": Activation.GELU,
    "gated-gelu": Activation.GELUTanh,
    "gated-swish": Activation.SWISH,
}


def save_weights(folder: Path, weights: Weights) -> None:
    """The weights as trained, so that the folder can be the start of further training."""
    (folder / WEIGHTS).write_bytes(
        safetensors.numpy.save({name: np.ascontiguousarray(each) for name, each in weights.items()})
    )


def export_model(folder: Path, weights: Weights, vocabulary: Path, card: ModelCard) -> None:
    """`vocabulary` is a folder that has the model's vocabulary."""
    model = card.model
    # In a deep decoder, the upper layers look ahead while they write a word that has no source, and a low layer
    # looks back at what was just written (Chen et al. 2020).
    aligns_late = model.decoder_layers >= DEEP_DECODER and not model.guided_alignment
    spec = _empty_spec(model, aligns_late)
    embedding = weights["embedding"].copy()  # CTranslate2 quantizes in place
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = spec.decoder.projection.weight = embedding
    if not model.tied_output:
        spec.decoder.projection.weight = weights["output"].copy()
    if "output_bias" in weights:
        spec.decoder.projection.bias = weights["output_bias"]
    if "outputs" in model.scaled:
        spec.decoder.scale_outputs = model.width**-0.5
    for name in ("encoder", "decoder"):
        own = {key.split(".")[1]: value for key, value in weights.items() if key.startswith(name)}
        _fill_stack(getattr(spec, name), own, model)

    pieces = Vocabulary.load(vocabulary).pieces
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = model.norm_epsilon
    spec.validate()
    spec.optimize("int8" if card.decode.quantization == "int8" else None)
    spec.save(str(folder))
    copy_vocabulary(vocabulary, folder)
    card.model_copy(update={"vocab_size": len(pieces), "aligns_late": aligns_late}).with_checksums(folder).save(
        folder / CARD
    )


def _empty_spec(model: Model, aligns_late: bool) -> TransformerSpec:
    shared = {
        "num_heads": model.heads,
        "pre_norm": model.norm_position == "pre",
        "activation": _ACTIVATIONS[model.activation],
        "relative_attention_bias": model.positions == "relative",
        "rotary_dim": model.head_size if model.positions == "rotary" else None,
        "rotary_interleave": False,
        "ffn_glu": model.is_gated,
        "rms_norm": model.norm == "rms",
    }
    if model.guided_alignment:
        layer, heads = model.guided_layer, 1
    else:
        layer, heads = 1 if aligns_late else model.decoder_layers - 1, 0  # 0 is the mean of all
    return TransformerSpec(
        TransformerEncoderSpec(model.encoder_layers, **shared),
        TransformerDecoderSpec(model.decoder_layers, alignment_layer=layer, alignment_heads=heads, **shared),
    )


def _fill_stack(stack: Any, weights: Weights, model: Model) -> None:
    stack.scale_embeddings = "embeddings" in model.scaled
    if model.positions == "sinusoidal":
        stack.position_encodings.encodings = position_encodings(model.width)
    norms = []
    for index, layer in enumerate(stack.layer):
        attentions = [layer.self_attention, *([layer.attention] if "cross_out" in weights else [])]
        linears = [linear for attention in attentions for linear in attention.linear]
        names = ("self_in", "self_out", "cross_query", "cross_memory", "cross_out")
        matrices = dict(zip(names, linears, strict=False)) | {
            "feed_in": layer.ffn.linear_0,
            "feed_out": layer.ffn.linear_1,
        }
        for name, linear in matrices.items():
            parts = [linear, layer.ffn.linear_0_noact] if name == "feed_in" and model.is_gated else [linear]
            for place, part in enumerate(parts):
                part.weight = np.split(weights[name][index].T, len(parts))[place].copy()
                if f"{name}_bias" in weights:
                    part.bias = np.split(weights[f"{name}_bias"][index], len(parts))[place]
        for attention in attentions:
            attention.queries_scale = model.head_size ** (-0.5 * ("queries" in model.scaled))
        if model.positions == "relative":
            layer.self_attention.relative_attention_bias = weights["position_bias"]
            layer.self_attention.relative_attention_max_distance = np.int32(MAX_RELATIVE_DISTANCE)
        norms += [sublayer.layer_norm for sublayer in (*attentions, layer.ffn)]
    for index, norm in enumerate([*norms, *([stack.layer_norm] if model.norm_position == "pre" else [])]):
        norm.gamma = weights["norm_gain"][index]
        if "norm_shift" in weights:
            norm.beta = weights["norm_shift"][index]
