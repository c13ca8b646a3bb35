"""Finding pairs that are no translations: by their meaning, and by where two files slip."""

import gzip
import html
import re

import numpy as np
import polars as pl
import pytest
from projects import stages_run
from published import needs_reference, reference

from nmt.pipeline.corpus.cleaning.similarity import Similarity, find_encoder, sides_with_own_numbers
from nmt.pipeline.corpus.cleaning.slips import find_slip
from nmt.pipeline.project import layout

SMALL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def captions(shared, count):
    return [
        gzip.decompress((shared / f"multi30k/train.{side}.gz").read_bytes()).decode().split("\n")[:count]
        for side in ("en", "de")
    ]


def lengths(lines):
    return np.array(list(map(len, lines)))


def test_aligned_corpora_do_not_slip(shared):
    assert find_slip(*map(lengths, captions(shared, 29_000))) is None
    for stem in ("europarl/europarl-20k", "newstest/newstest2014"):
        assert (
            find_slip(*(lengths((shared / f"{stem}.{side}").read_text().split("\n")) for side in ("en", "de"))) is None
        )


@pytest.mark.parametrize(("line", "lost"), [(700, 1), (1500, 3)])
def test_a_lost_line_is_found_where_it_was_lost(shared, line, lost):
    source, target = captions(shared, 2003)
    del target[line : line + lost]
    slip = find_slip(lengths(source[:2000]), lengths(target[:2000]))
    assert slip.shift == -lost
    assert abs(slip.line - line) <= 10


def test_cleaning_names_the_line_of_a_slip(shared, project):
    source, target = captions(shared, 601)
    (project.root / "a.en").write_text("\n".join(source[:600]))
    (project.root / "a.de").write_text("\n".join(target[:300] + target[301:]))
    project.set({"data.train": [["a.en", "a.de"]]})
    output = project.run("dvc", "repro", "clean")
    assert abs(int(re.search(r"sides of a seem to slip near line (\d+).*1 line too early", output)[1]) - 301) <= 10


@pytest.mark.parametrize(
    ("source", "target", "sides"),
    [
        ("It costs $1,000.50.", "Es kostet 1.000,50 $.", 0),
        ("Room 12", "غرفة ١٢", 0),
        ("2 men", "Zwei Männer", 1),
        ("Price: 9.9 USD", "Preis: 19,9 USD", 2),
    ],
)
def test_a_side_with_a_number_of_its_own_is_counted(source, target, sides):
    assert sides_with_own_numbers(pl.DataFrame({"source": [source], "target": [target]})).to_list() == [sides]


@pytest.mark.external
def test_another_number_outweighs_a_spelt_one(tmp_path):
    targets = ["Die Kiste enthält 12 Flaschen.", "Die Kiste enthält zwölf Flaschen.", "Die Kiste enthält 13 Flaschen."]
    similarity = Similarity(find_encoder(layout.Project(tmp_path), SMALL), tmp_path)
    same, spelt, other = similarity.of(pl.DataFrame({"source": "The box holds 12 bottles.", "target": targets}))
    assert same > spelt > 0.7 > other


@pytest.mark.external
@needs_reference
@pytest.mark.parametrize("name", [SMALL, "sentence-transformers/LaBSE"])
def test_similarities_are_those_of_the_transformers_library(tmp_path, name):
    pairs = [
        ("The dog sleeps.", "Der Hund schläft."),
        ("The dog sleeps.", "Die Steuern steigen."),
        ("Open a file", "Datei öffnen"),
    ]
    found = find_encoder(layout.Project(tmp_path), name)
    ours = Similarity(found, tmp_path).of(pl.DataFrame(pairs, ["source", "target"], orient="row"))
    np.testing.assert_allclose(ours, reference("compare", found.published, pairs), atol=0.03)  # ours is int8


@pytest.mark.external
def test_misaligned_pairs_are_dropped_and_each_pair_is_scored_once(shared, project):
    source, target = captions(shared, 350)
    target[:60] = target[1:60] + target[:1]
    pairs = list(zip(source, target, strict=True))
    project.write_pairs("a.tsv", pairs[:300])
    project.set({"data.train": ["a.tsv"], "clean.min_similarity": 0.6, "clean.similarity_model": SMALL})
    project.set({"train.max_steps": 2, "cluster.workers": 1})
    project.run("dvc", "repro")
    kept = {line for path in (project.root / "data/clean").rglob("*.en") for line in path.read_text().splitlines()}
    assert len(kept & set(source[:60])) <= 3
    assert len(kept & set(source[60:300])) >= 0.95 * 240  # in training, or held out
    (corpus,) = project.json("data/clean/manifest.json")["corpora"]
    assert corpus["dropped"]["low similarity"]["pairs"] <= 60 + 0.05 * 240
    similarities = project.json("data/clean/manifest.json")["similarities"]
    assert sum(similarities["counts"]) == 300
    page = html.unescape(project.text("reports/report.html"))
    assert all(similarities[side][0]["source"] in page for side in ("below", "above"))

    project.write_pairs("a.tsv", pairs)
    project.set({"clean.min_similarity": 0.5})
    assert "clean" in stages_run(project.run("dvc", "repro", "clean"))
    assert sorted(len(pl.read_parquet(path)) for path in project.root.glob(".nmt/**/similarity/*/*.parquet")) == [
        50,
        300,
    ]
    command = (
        "nmt",
        "pairs",
        "a.tsv",
        "--source-lang",
        "en",
        "--target-lang",
        "de",
        "--similarity",
        "--similarity-model",
        SMALL,
    )
    scores = [float(line.split("\t")[2]) for line in project.run(*command).splitlines()]
    assert np.mean(scores[:60]) < 0.3 < 0.8 < np.mean(scores[60:])
