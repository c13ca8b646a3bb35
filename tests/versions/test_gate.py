import polars as pl
import pytest
from projects import toy_pairs

from nmt.engine.metrics.metric import Segments
from nmt.engine.metrics.scoring import alignment_of, metrics_of
from nmt.engine.metrics.settings import Score
from nmt.pipeline.corpus.seen import Seen
from nmt.pipeline.project.params.retraining import Retrain
from nmt.pipeline.versions.gate import (
    NEW,
    OLD,
    OVERALL,
    Baselines,
    SetKind,
    SetName,
    decide,
    decide_first,
    held_out_sets,
)
from nmt.pipeline.versions.registry import GateSet


def change(name, gain, p=0.001, pairs=100):
    return name, GateSet(name=str(name), pairs=pairs, production=30, candidate=30 + gain, p_value=p)


@pytest.mark.parametrize(
    ("sets", "promoted", "reason"),
    [
        ([change(NEW, 5), change(OLD, -0.9), change(OVERALL, 0.1, 0.4)], True, "new data"),
        ([change(OLD, 2), change(OVERALL, 2)], True, "all data"),
        ([change(NEW, 5, 0.06), change(OLD, 0), change(OVERALL, 1, 0.2)], False, "no significant gain"),
        ([change(NEW, -5), change(OVERALL, -1)], False, "no significant gain"),
        ([change(NEW, 5), change(OLD, -1.1, 0.4)], False, "retrain.margin"),
        ([change(NEW, 5), change(OVERALL, 5)], False, "has not forgotten"),
        ([change(NEW, 5), change(SetName(SetKind.GUARD, "legal"), -2)], False, "guard set legal"),
        ([change(NEW, 50, pairs=3), change(OVERALL, 50, pairs=3)], False, "Raise clean.held_out.gate"),
    ],
)
def test_only_a_significant_gain_without_a_fall_is_promoted(sets, promoted, reason):
    judgement = decide(dict(sets), {}, [], Retrain())
    assert judgement.promoted is promoted
    assert reason in " ".join(judgement.reasons)


@pytest.mark.parametrize(
    ("alignments", "is_blamed"),
    [
        ({NEW: 0.5, OLD: 30}, True),
        ({NEW: 0.5, OLD: 2, SetName(SetKind.GUARD, "legal"): 30}, True),
        ({NEW: 0.5}, True),
        ({NEW: 0.5, OLD: 2}, False),
        ({NEW: 4, OLD: 6}, False),
        ({NEW: 8, OLD: 40}, False),
        ({OLD: 40}, False),
    ],
)
def test_new_data_is_not_called_misaligned_where_the_model_is_as_weak_on_old_data(alignments, is_blamed):
    judgement = decide(dict([change(NEW, 5), change(OLD, 0)]), alignments, [], Retrain())
    assert ("looks misaligned" in " ".join(judgement.reasons)) is is_blamed
    assert judgement.promoted is not is_blamed


def test_the_first_model_has_to_clear_the_floor():
    sets, baselines = {OVERALL: GateSet(name=str(OVERALL), pairs=50, candidate=12)}, Baselines("a set", (12, 12), 3)
    promoted = [decide_first(sets, baselines, Retrain(floor=floor)).promoted for floor in (0, 12, 13)]
    assert promoted == [True, True, False]


@pytest.mark.parametrize(
    ("candidate", "start", "fault"),
    [
        ((0.66, 0.66), None, "0.66, does not beat copying the source (3.40)"),
        ((40, 2), None, "without the memory, 2.00, does not beat copying"),
        ((30, 30), (30, 30), "does not beat its starting model (30.00)"),
        ((31, 31), (30, 30), None),
    ],
)
def test_the_first_model_has_to_beat_copying_and_its_start(candidate, start, fault):
    judgement = decide_first({}, Baselines("the dev set", candidate, 3.4, start), Retrain())
    assert judgement.promoted is (fault is None)
    assert (fault or "3.40 for copying the source and 30.00 for its starting model") in judgement.reasons[0]


def test_equal_systems_do_not_differ_significantly():
    lines = [target for _, target in toy_pairs(30)]
    same = Segments(lines, [lines[::-1]])
    assert metrics_of(Score(), "de")["bleu"].p_value(same, same) == 1


def test_real_output_is_aligned_with_its_references_and_not_with_shuffled_ones(shared):
    hypotheses, references = (
        (shared / f"wmt22/generaltest2022.en-de.{part}.de").read_text().split("\n")[:2000:20]
        for part in ("hyp.OpenNMT", "ref.A")
    )
    assert alignment_of(hypotheses, references) > 30
    assert abs(alignment_of(hypotheses, references[::-1])) < 3


def test_the_gate_has_no_text_that_a_model_trained_on_or_that_is_reported(project, tmp_path):
    reported = "Reported text.", "Berichteter Text."
    project.write_pairs("test.tsv", [reported])
    project.write_pairs("guard.tsv", [("Fresh text.", "Neuer Text."), reported])
    project.set({"data.guard": "guard.tsv", "data.test": "test.tsv"})
    project.run("dvc", "repro", "tokenize")
    clean = project.root / "data/clean"
    sets = held_out_sets(clean, [project.root / "data/tokenized"])
    assert sets[SetName(SetKind.GUARD, "guard")].rows() == [("Fresh text.", "Neuer Text.")]
    gate = sets[OVERALL].rows()
    assert len(gate) == project.json("data/clean/manifest.json")["gate_pairs"] > 50
    older = [(gate[0][0].upper() + "!", "anders"), ("other", gate[1][1])]
    Seen.of([pl.DataFrame(older, ["source", "target"], orient="row")]).save(tmp_path)
    assert held_out_sets(clean, [tmp_path])[OVERALL].rows() == gate[2:]


def test_productions_share_counts_after_its_corpus_has_gone(project, trained):
    project.write_pairs("corpus/toy.tsv", ((f"new {source}", f"neu {target}") for source, target in toy_pairs(500)))
    project.run("dvc", "repro", "clean")
    sources = held_out_sets(project.root / "data/clean", [], trained.root / "data/clean")[OVERALL]["source"]
    assert set(sources) == {
        line for each in (project, trained) for line in each.text("data/clean/gate.en").splitlines()
    }
