from nmt.engine.metrics.metric import Result
from nmt.pipeline.report.sweep import Sweep, SweepTrial, TrialOutcome
from nmt.pipeline.telemetry.timing import Timing


def test_a_failed_trial_ranks_last_also_by_a_metric_whose_scores_are_negative():
    scores, timing = {"errors": Result("errors", -5.0, 0.1, "")}, Timing(real=1, user=1, system=0)
    outcome = TrialOutcome.model_construct(metric="errors", scores=scores, timing=timing)
    trials = [SweepTrial(name="failed", values={}, failure="NaN"), SweepTrial(name="good", values={}, outcome=outcome)]
    assert [trial.name for trial in Sweep(name="sweep", trials=trials).ranked()] == ["good", "failed"]
