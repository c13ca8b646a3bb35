"""Multilingual sentence encoders in the layout of sentence-transformers, run by CTranslate2."""

import json
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import safetensors.numpy
from ctranslate2.specs import Activation, TransformerEncoderModelSpec, TransformerEncoderSpec

from nmt.pipeline.importers.tensors import read_tensors
from nmt.system import cuda
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel

FILES = ("tokenizer.json", "1_Pooling/config.json", "2_Dense/model.safetensors")
MAX_TOKENS = 128
_HEAD = "head.safetensors"


def check_encoder(config: Path, name: str) -> None:
    try:
        family = json.loads(config.read_bytes()).get("model_type")
    except (OSError, ValueError, AttributeError):
        raise NmtError(f"{name} has no readable config.json. Name a sentence-transformers model.") from None
    if family != "bert":
        raise NmtError(
            f"{name} has the architecture {family!r}. Name a sentence encoder that is a BERT, such as LaBSE."
        )


def import_encoder(published: Path, name: str, folder: Path) -> None:
    try:
        config, tensors = json.loads((published / "config.json").read_bytes()), read_tensors(published)
        _specification(config, {key.removeprefix("bert."): value for key, value in tensors.items()}).save(str(folder))
        shutil.copyfile(published / "tokenizer.json", folder / "tokenizer.json")
        pooling = published / "1_Pooling/config.json"
        takes_first = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        dense = read_tensors(published / "2_Dense") if (published / "2_Dense").is_dir() else {}
    except (LookupError, OSError, ValueError) as error:
        raise NmtError(f"{name} cannot be read: {error}. Check that the model is whole.") from None
    safetensors.numpy.save_file(dense | {"takes_first": np.array([bool(takes_first)])}, folder / _HEAD)


def _specification(config: dict[str, Any], tensors: dict[str, np.ndarray]) -> Any:
    def fill(spec: Any, *names: str) -> None:
        weight, bias = (np.concatenate([tensors[f"{name}.{kind}"] for name in names]) for kind in ("weight", "bias"))
        if weight.ndim == 1:
            spec.gamma, spec.beta = weight, bias
        else:
            spec.weight, spec.bias = weight, bias

    encoder = TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = tensors["embeddings.word_embeddings.weight"].copy()
    # Every token has the first type, so its embedding goes into the positions'.
    encoder.position_encodings.encodings = (
        tensors["embeddings.position_embeddings.weight"] + tensors["embeddings.token_type_embeddings.weight"][0]
    )
    fill(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for index, layer in enumerate(encoder.layer):
        own = f"encoder.layer.{index}"
        fill(layer.self_attention.linear[0], *(f"{own}.attention.self.{part}" for part in ("query", "key", "value")))
        fill(layer.self_attention.linear[1], f"{own}.attention.output.dense")
        fill(layer.self_attention.layer_norm, f"{own}.attention.output.LayerNorm")
        fill(layer.ffn.linear_0, f"{own}.intermediate.dense")
        fill(layer.ffn.linear_1, f"{own}.output.dense")
        fill(layer.ffn.layer_norm, f"{own}.output.LayerNorm")
    spec = TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary([str(row) for row in range(len(encoder.embeddings[0].weight))])  # it is given ids
    spec.config.layer_norm_epsilon, spec.config.unk_token = config["layer_norm_eps"], "0"
    spec.validate()
    spec.optimize("int8")
    return spec


class SentenceEncoder:
    def __init__(self, folder: Path, device: str) -> None:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.truncation, tokenizer.padding = Truncation(MAX_TOKENS), None
        self._tokenizer, self._head = tokenizer.compile(), safetensors.numpy.load_file(folder / _HEAD)
        self._encoder = ctranslate2.Encoder(str(folder), **cuda.ctranslate2_placement(device))

    def embed(self, texts: list[str]) -> np.ndarray:
        """[texts, width], each of length 1. A batch has texts of one length, so none depends on its neighbours."""
        ids, batches = [each.ids for each in self._tokenizer.encode_batch(texts)], defaultdict(list)
        for index, own in enumerate(ids):
            batches[len(own)].append(index)
        parts = [rows[start : start + 32] for rows in batches.values() for start in range(0, len(rows), 32)]
        vectors = np.concatenate(list(in_parallel(lambda rows: self._pooled([ids[row] for row in rows]), parts)))
        if "linear.weight" in self._head:
            vectors = np.tanh(vectors @ self._head["linear.weight"].T + self._head["linear.bias"])
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True))[np.argsort(np.concatenate(parts))]

    def _pooled(self, ids: list[list[int]]) -> np.ndarray:
        states = np.array(
            self._encoder.forward_batch(ids).last_hidden_state.to_device(ctranslate2.Device.cpu), np.float32
        )
        return states[:, 0] if self._head["takes_first"][0] else states.mean(1)
