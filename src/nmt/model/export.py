"""Writing a model folder: CTranslate2's files, the subword model and a card that describes them."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
from ctranslate2.specs import TransformerSpec

from nmt.model.architecture import NORM_EPSILON, Weights, position_encodings
from nmt.model.card import CARD, SUBWORDS, ModelCard


def export_model(
    folder: Path, weights: Weights, subwords: Path, card: ModelCard, quantization: str | None = None
) -> None:
    model = card.model
    spec = TransformerSpec.from_config((model.encoder_layers, model.decoder_layers), model.heads)
    spec.encoder.embeddings[0].weight = weights["embedding"]
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["embedding"]
    for name in ("encoder", "decoder"):
        stack = getattr(spec, name)
        stack.position_encodings.encodings = position_encodings(model.width)
        _fill_stack(stack, {key.split(".")[1]: value for key, value in weights.items() if key.startswith(name)})

    processor = sentencepiece.SentencePieceProcessor(model_proto=subwords.read_bytes())
    pieces = [processor.id_to_piece(index) for index in range(len(processor))]
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = NORM_EPSILON
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(folder))
    shutil.copyfile(subwords, folder / SUBWORDS)
    card.with_checksums(folder).save(folder / CARD)


def _fill_stack(stack: Any, weights: Weights) -> None:
    norms = []
    for index, layer in enumerate(stack.layer):
        matrices = {"self_in": layer.self_attention.linear[0], "self_out": layer.self_attention.linear[1]}
        norms.append(layer.self_attention.layer_norm)
        if "cross_out" in weights:
            matrices |= zip(("cross_query", "cross_memory", "cross_out"), layer.attention.linear, strict=True)
            norms.append(layer.attention.layer_norm)
        matrices |= {"feed_in": layer.ffn.linear_0, "feed_out": layer.ffn.linear_1}
        norms.append(layer.ffn.layer_norm)
        for name, linear in matrices.items():
            linear.weight = np.ascontiguousarray(weights[name][index].T)
            if f"{name}_bias" in weights:
                linear.bias = weights[f"{name}_bias"][index]
    for norm, gain, shift in zip([*norms, stack.layer_norm], weights["norm_gain"], weights["norm_shift"], strict=True):
        norm.gamma, norm.beta = gain, shift
