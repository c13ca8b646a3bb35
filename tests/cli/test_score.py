import csv
import json

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import Project

import nmt
from nmt.command import main
from nmt.engine.metrics.scoring import score


@pytest.mark.parametrize(("system", "references", "name"), [("Online-W", "A", "A"), ("OpenNMT", "AB", "all")])
def test_the_organisers_published_figures_come_out(shared, capsys, system, references, name):
    with (shared / "wmt22/automatic-scores.en-de.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        published = {row["metric"]: float(row["score"]) for row in rows if row["system"] == system}
    parts = [f"hyp.{system}", *(f"ref.{each}" for each in references)]
    files = [str(shared / f"wmt22/generaltest2022.en-de.{part}.de") for part in parts]
    assert main(["score", *files, "--target-lang", "de", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["bleu"] == pytest.approx(published[f"bleu-{name}"], abs=1e-6)
    assert scores["chrf"] == pytest.approx(published[f"chrf-{name}"], abs=1e-6)
    assert 0.5 < scores["bleu_interval"] < 2
    assert f"nrefs:{len(references)}" in scores["bleu_signature"]


@pytest.mark.parametrize(
    ("language", "tokenizer"), [("de", "13a"), ("zh-TW", "zh"), ("ja", "ja-mecab"), ("ko", "ko-mecab"), ("th", "char")]
)
def test_each_language_gets_its_tokenizer(language, tokenizer):
    assert f"tok:{tokenizer}" in score(["a b c d"], [["a b c d"]], language).bleu_signature


def test_files_of_unequal_length_are_refused(tmp_path, capsys):
    (tmp_path / "hyp").write_text("one\n")
    (tmp_path / "ref").write_text("one\ntwo\n")
    assert main(["score", str(tmp_path / "hyp"), str(tmp_path / "ref"), "--target-lang", "de"]) == 1
    assert "ref has 2 lines, but" in capsys.readouterr().err


@given(
    st.lists(st.tuples(*[st.sampled_from(["", "Ja", "Der Zug fährt um neun Uhr ab ."])] * 2), min_size=1, max_size=4)
)
@settings(max_examples=15)
def test_small_sets_and_empty_lines_get_sacrebleus_own_scores(pairs):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    scores = nmt.score(hypotheses, [references], "de")
    assert scores.bleu == sacrebleu.corpus_bleu(hypotheses, [references]).score
    assert scores.chrf == sacrebleu.corpus_chrf(hypotheses, [references]).score


def test_hypotheses_can_come_from_standard_input(tmp_path):
    (tmp_path / "reference").write_text("Der Zug fährt um neun Uhr ab.\n")
    command = (
        "cat reference | nmt score - reference --target-lang de; nmt score - reference --target-lang de < reference"
    )
    assert Project(tmp_path).run("sh", "-c", command).count("BLEU 100.00") == 2
