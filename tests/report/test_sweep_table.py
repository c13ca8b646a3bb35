import pytest

from nmt.pipeline.report.sweep import Sweep, SweepTrial, TrialOutcome
from nmt.pipeline.telemetry.timing import Timing

LINES = ["Der rote Hund sieht zwei Fische.", "Die Katze schläft im Garten."]


def trial(name, bleu, **changes):
    own = {"target_lang": "de", "tokenize": "auto", "hypotheses": LINES, "references": LINES} | changes
    outcome = TrialOutcome(timing=Timing(), target_tokens_per_second=1, dev_bleu=bleu, evaluations=[], **own)
    return SweepTrial(name=name, values={"train.seed": name}, outcome=outcome)


def test_a_failed_trial_leaves_the_others_comparable():
    sweep = Sweep(name="s", trials=[SweepTrial(name="c", values={"train.seed": "c"}), trial("b", 20), trial("a", 30)])
    assert sweep.best().name == "a"
    assert [row[-1] for row in sweep.rows()[1:]] == ["best", "no", "failed"]


@pytest.mark.parametrize("change", [{"tokenize": "char"}, {"references": ["Ein Hund.", "Eine Katze."]}])
def test_no_trial_is_the_best_among_those_that_are_not_comparable(change):
    sweep = Sweep(name="s", trials=[trial("a", 30), trial("b", 60, **change)])
    assert sweep.best() is None
    assert [row[-3:] for row in sweep.rows()[1:]] == [["", "", "not comparable"]] * 2
