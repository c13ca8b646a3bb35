"""A model that leaves nmt."""

import pytest
from projects import Project, toy_pairs
from published import assert_transformers_agrees, needs_reference, standalone

import nmt


def test_an_export_translates_without_nmt_and_its_card_has_the_facts_but_no_text(project):
    project.run("nmt", "models", "export", "out")
    sources = [source for source, _ in toy_pairs(20, seed=9)] + ["", "Red dog sees two blue fish"]
    assert standalone(project.root / "out", sources) == nmt.Translator(project.root / "out").translate(sources)

    card, scores = project.text("out/README.md"), project.json("reports/metrics.json")["test"]["held-out"]
    for fact in (
        "English",
        "German",
        "corpus",
        f"{scores['bleu']:.2f}",
        scores["bleu_signature"].split("|")[-1],
        "Limits",
    ):
        assert fact in card
    assert not [word for word in ("Hund", "horse") if word in card]

    refusal = project.run("nmt", "models", "export", "other", "--format", "transformers", fails=True)
    assert "default format, ctranslate2" in refusal
    assert not (project.root / "other").exists()


@pytest.mark.integration
@needs_reference
def test_a_fine_tuned_t5_goes_back_to_transformers_with_its_new_pieces(tmp_path):
    project = Project(tmp_path)
    project.write_pairs("toy.tsv", ((source, f"{target} ŝip") for source, target in toy_pairs(400)))
    languages = "--source-lang", "en", "--target-lang", "de"
    project.run("nmt", "init", ".", *languages, "--train", "toy.tsv", "--from", "google-t5/t5-small")
    project.set({"train.max_steps": 20, "train.warmup_steps": 2, "train.batch_tokens": 128, "cluster.workers": 1})
    project.set({"clean.drop_wrong_language": False, "decode.quantization": "none", "decode.beam_size": 1})
    project.set({"train.checkpoint_every": 20, "warm_start.general": None})
    assert "Selected the starting model" not in project.run("dvc", "repro", "select")
    assert project.json("data/tokenized/manifest.json")["new_pieces"] > 0

    sources = ["The weather is nice today.", *(source for source, _ in toy_pairs(3, seed=9))]
    assert_transformers_agrees(project, sources)
    assert "apache-2.0" in project.text("hf/README.md").lower()
