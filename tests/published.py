"""A small Marian model in the layout of OPUS-MT's, with random weights, and the library that nmt is compared with."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import sentencepiece
from projects import toy_pairs

from nmt.engine.model.vocabulary import Vocabulary

PYTHON = Path(__file__).parents[1] / ".tools/reference/bin/python"
needs_reference = pytest.mark.skipif(
    not PYTHON.exists(), reason="needs the transformers library: `make test-all` installs it"
)


def reference(verb, name, pairs=()):
    command = [PYTHON, Path(__file__).with_name("model") / "reference.py", verb, name]
    return list(map(json.loads, subprocess.check_output(command, input=json.dumps(pairs), text=True).splitlines()))


def standalone(folder, lines):
    """What an export's translate.py gives where nmt cannot be imported."""
    code = "import runpy, sys; sys.modules['nmt'] = None; runpy.run_path('translate.py', run_name='__main__')"
    text = "".join(f"{line}\n" for line in lines)
    return subprocess.check_output([sys.executable, "-c", code], input=text, text=True, cwd=folder).splitlines()


def assert_transformers_agrees(project, sources):
    """Both search greedily, in float32."""
    project.set({"decode.quantization": "none", "decode.beam_size": 1})
    project.run("dvc", "repro", "select")
    project.run("nmt", "models", "export", "plain")
    project.run("nmt", "models", "export", "hf", "--format", "transformers")
    prefix = Vocabulary.load(project.root / "plain").prefix_text
    found = reference("translate", project.root / "hf", [prefix + each for each in sources])
    assert found == standalone(project.root / "plain", sources)


def write_vocabulary(folder, targets=("deu", "nld"), source="eng"):
    folder.mkdir(parents=True)
    pieces = ["</s>", "<unk>", "<s>", *(f">>{tag}<<" for tag in targets)]
    for side, texts in zip(("source", "target"), zip(*toy_pairs(300), strict=True), strict=True):
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts), model_writer=model, vocab_size=36, minloglevel=2
        )
        (folder / f"{side}.spm").write_bytes(model.getvalue())
        pieces += sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).id_to_piece(list(range(3, 36)))
    ids = {piece: index for index, piece in enumerate(dict.fromkeys([*pieces, "<pad>"]))}
    (folder / "vocab.json").write_text(json.dumps(ids))
    (folder / "tokenizer_config.json").write_text(
        json.dumps({"source_lang": source, "target_lang": "gmw" if targets else "deu"})
    )
    return len(ids)


def write_marian(folder, targets=("deu", "nld"), width=64, source="eng"):
    size, random = write_vocabulary(folder, targets, source), np.random.default_rng(0)
    shapes = {"model.shared.weight": (size, width), "final_logits_bias": (1, size)}
    config = {"model_type": "marian", "d_model": width, "activation_function": "swish", "scale_embedding": True}
    for stack, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        config |= {f"{stack}_layers": 1, f"{stack}_ffn_dim": width, f"{stack}_attention_heads": 4}
        for name in ("fc1", "fc2", *(f"{each}.{part}_proj" for each in attentions for part in ("q", "k", "v", "out"))):
            shapes |= {
                f"model.{stack}.layers.0.{name}.weight": (width, width),
                f"model.{stack}.layers.0.{name}.bias": (width,),
            }
        for name in (*attentions, "final"):
            shapes |= {f"model.{stack}.layers.0.{name}_layer_norm.{part}": (width,) for part in ("weight", "bias")}
    tensors = {
        name: random.normal(name.endswith("norm.weight"), 0.1, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config | {"eos_token_id": 0, "decoder_start_token_id": size - 1}))
    return folder
