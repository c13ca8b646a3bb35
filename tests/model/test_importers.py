"""A published model computes in nmt what it computes in the transformers library."""

import os
import pickle
import shutil
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import ctranslate2
import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from projects import Project as Folder
from projects import toy_pairs
from published import needs_reference, reference, write_marian, write_vocabulary

from nmt.engine.model.export import export_model
from nmt.engine.model.settings import Decode
from nmt.engine.model.vocabulary import Vocabulary
from nmt.pipeline.corpus.growth import grow, used_first
from nmt.pipeline.corpus.sources.models import named_model
from nmt.pipeline.corpus.subwords import Encoder, count_words
from nmt.pipeline.corpus.tokens import SIDES, Tokens
from nmt.pipeline.importers.tensors import read_tensors
from nmt.pipeline.project.layout import Project
from nmt.pipeline.training.batches import pack
from nmt.pipeline.training.network.transformer import Transformer
from nmt.system.errors import NmtError


def assert_agrees(name, pairs, prefix, tmp_path):
    found = named_model(Project(tmp_path), str(name), ("en", "de"))
    wanted = reference("score", name, [(prefix + source, target) for source, target in pairs])
    vocabulary, weights = (
        Vocabulary.load(found.folder),
        safetensors.numpy.load_file(found.folder / "weights.safetensors"),
    )
    sides = list(zip(*pairs, strict=True))
    tokens = Tokens(
        *(
            Encoder(vocabulary, side, len(vocabulary.pieces), count_words([])).encode(pl.Series(texts))
            for side, texts in zip(SIDES, sides, strict=True)
        )
    )
    (rows,) = pack(tokens, np.arange(len(pairs)), 10_000)
    losses = Transformer(found.card.model, weights).losses(rows).numpy()

    (folder := tmp_path / "float32").mkdir()
    export_model(folder, weights, found.folder, found.card.model_copy(update={"decode": Decode()}))
    sources = [vocabulary.prefix + each for each in vocabulary.source.encode(list(sides[0]), out_type=str)]
    scored = ctranslate2.Translator(str(folder)).score_batch(
        sources, vocabulary.target.encode(list(sides[1]), out_type=str)
    )
    for pair, (own, result) in enumerate(zip(wanted, scored, strict=True), 1):
        np.testing.assert_allclose(-losses[rows.target_pair.ravel() == pair], own, atol=1e-3)
        np.testing.assert_allclose(result.log_probs, own, atol=1e-3)


@pytest.mark.integration
@needs_reference
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_t5_agrees_with_transformers(tmp_path, name):
    pair = (
        "The committee met this morning to discuss the budget.",
        "Der Ausschuss hat heute Morgen den Haushalt beraten.",
    )
    long = " ".join([pair[0]] * 13), " ".join([pair[1]] * 13)  # beyond the last bucket of distances
    assert_agrees(
        name,
        [long, pair, ("Save the file", "Datei speichern")],
        "translate English to German: ",
        tmp_path,
    )


@pytest.mark.integration
@needs_reference
def test_marian_agrees_with_transformers_from_each_kind_of_weight_file(tmp_path):
    write_vocabulary(folder := tmp_path / "marian")
    reference("make", folder)
    assert_agrees(folder, list(toy_pairs(5)), ">>deu<< ", tmp_path)
    wanted = read_tensors(folder)
    (folder / "model.safetensors").unlink()
    for name in ("zip.bin", "legacy.bin"):
        shutil.copyfile(folder / name, folder / "pytorch_model.bin")
        found = read_tensors(folder)
        for key, tensor in wanted.items():
            np.testing.assert_array_equal(found[key], tensor)


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Harmful:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = write_marian(tmp_path / "marian")
    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Harmful()))
    with pytest.raises(NmtError, match="runs no code"):
        named_model(Project(tmp_path), "marian", ("en", "de"))
    assert not (tmp_path / "ran").exists()


def test_a_multilingual_model_gets_its_prefix_and_other_languages_are_refused(tmp_path):
    write_marian(tmp_path / "many")
    write_marian(tmp_path / "one", targets=())
    project = Project(tmp_path)
    assert Vocabulary.load(named_model(project, "many", ("en-US", "nl")).folder).prefix == [">>nld<<"]
    assert Vocabulary.load(named_model(project, "one", ("en", "de")).folder).prefix == []
    for name, languages in (("many", ("en", "fr")), ("one", ("en", "fr")), ("one", ("de", "en"))):
        with pytest.raises(NmtError, match=f"{name} translates eng → deu.*, not {languages[0]} → {languages[1]}"):
            named_model(project, name, languages)


def test_another_architecture_and_other_weights_than_the_pinned_ones_are_refused(tmp_path):
    folder = write_marian(tmp_path / "model")
    with pytest.raises(NmtError, match="have the sha256"):
        named_model(Project(tmp_path), "model", ("en", "de"), checksum="0" * 64)
    (folder / "config.json").write_text('{"model_type": "bart"}')
    with pytest.raises(NmtError, match="has the architecture 'bart'"):
        named_model(Project(tmp_path), "model", ("en", "de"))


def test_a_name_that_does_not_exist_and_a_lost_connection_are_told_apart(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    (tmp_path / "a.tsv").write_text("dog\tHund\n")
    command = (
        "nmt",
        "init",
        "new",
        "--source-lang",
        "en",
        "--target-lang",
        "de",
        "--train",
        "a.tsv",
        "--from",
        "org/model",
    )
    with HTTPServer(("127.0.0.1", 0), Handler) as server, socket.socket() as closed:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        closed.bind(("127.0.0.1", 0))
        for port, message in (
            (server.server_port, "has no model org/model"),
            (closed.getsockname()[1], "Check the connection"),
        ):
            hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path / "cache")}
            assert message in Folder(tmp_path).run(*command, env=hub, fails=True)
        server.shutdown()
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("source", "languages", "prefix"),
    [
        ("eng", ("en", "pt-BR"), "pob"),
        ("eng", ("en", "pt"), "por"),
        ("eng", ("en", "pt-PT"), "por"),
        ("eng", ("en", "zh"), "cmn_Hans"),
        ("eng", ("en", "zh-TW"), "cmn_Hant"),
        ("sh", ("hr", "pt"), "por"),
        ("sh", ("bs", "pt"), "por"),
    ],
)
def test_opus_mts_own_language_codes_are_understood(tmp_path, source, languages, prefix):
    write_marian(tmp_path / "many", ("cmn", "yue_Hans", "cmn_Hant", "cmn_Hans", "pob", "por"), source=source)
    assert Vocabulary.load(named_model(Project(tmp_path), "many", languages).folder).prefix == [f">>{prefix}<<"]


def test_every_piece_of_the_corpus_is_trained_though_the_published_vocabulary_has_a_start_mark(tmp_path):
    folder = named_model(Project(tmp_path), str(write_marian(tmp_path / "marian")), ("en", "de")).folder
    old, words = Vocabulary.load(folder), ({"dog": 1}, {"Hund€": 1})
    assert old.pieces.count("<s>") == 1
    grown = grow(old, safetensors.numpy.load_file(folder / "weights.safetensors"), words, 0)
    vocabulary, _, used = used_first(*grown, words)
    assert vocabulary.ids["€"] < used


def test_an_imported_model_that_translates_nonsense_makes_no_project(tmp_path):
    here = Folder(tmp_path)
    here.write_pairs("toy.tsv", toy_pairs(100))
    options = "--source-lang", "en", "--target-lang", "de", "--train", "toy.tsv", "--from", write_marian(tmp_path / "m")
    assert "does not translate your text" in here.run("nmt", "init", "new", *options, fails=True)
    assert not (tmp_path / "new").exists()


def test_a_published_model_translates_without_a_project(tmp_path):
    write_marian(tmp_path / "marian")
    run = partial(Folder(tmp_path).run, "sh", "-c", env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    assert "(en → nl)" in run("echo red dog | nmt translate --model marian --target-lang nl")
    assert "give --target-lang" in run("echo red dog | nmt translate --model marian", fails=True)
    assert {path.name for path in tmp_path.iterdir()} == {"marian", "cache"}
