import pytest

from nmt.pipeline.cluster.scaling import Costs, Measurement, projections
from nmt.pipeline.report.scaling import Study
from nmt.pipeline.training.strategies.horovod import ring_bytes


def measurement(workers, megabytes):
    transfer = 2 * (workers - 1) * 0.002 + ring_bytes(megabytes * 10**6, workers) * 1e-9
    return Measurement(f"{megabytes} MB", workers, False, megabytes * 10**6, 1000 * workers, 0.5, 0, transfer, 0)


def test_the_fit_finds_the_costs_and_a_slow_link_overrides_them():
    measured = [measurement(workers, megabytes) for workers in (1, 2, 4) for megabytes in (10, 100)]
    costs = Costs.fit(measured)
    assert (costs.latency, costs.per_byte) == pytest.approx((0.002, 1e-9))
    projected = {(each.model, each.workers, each.gbits): each for each in projections(measured)}
    assert projected["100 MB", 4, 100].tokens_per_second == pytest.approx(measured[-1].tokens_per_second)
    assert projected["100 MB", 8, 1].transfer == pytest.approx(14 * 0.002 + 175e6 * 8 / 1e9 * 1514 / 1448)


def test_one_measurement_is_enough_to_fit_and_none_projects_nothing():
    assert Costs.fit([measurement(2, 10)]).transfer(10**7, 2, 100) == pytest.approx(measurement(2, 10).transfer)
    assert (
        "Nothing is projected"
        in Study(measured=[measurement(1, 10)], projected=projections([measurement(1, 10)])).text()
    )


def test_a_server_saturates_by_its_core_or_by_its_link():
    run = Measurement(
        "m", 2, False, 10**7, 2000, 0.48, 0, 0.02, 0, "parameter-server", server_seconds=0.01, weight_bytes=10**7
    )
    assert run.updates_per_second == pytest.approx(4)
    assert run.saturating_workers(100) == pytest.approx(50)
    assert run.saturating_workers(1) == pytest.approx(0.48 / (0.08 * 1514 / 1448) + 2)


@pytest.mark.integration
def test_scale_measures_the_rings_bytes_and_marks_its_projections(project):
    output = project.run("nmt", "scale", "--models", "tiny", "--steps", "4")
    measured = Study.load(project.root / "reports/scale/scale.json").measured
    assert [(run.workers, run.whole_host) for run in measured[:3]] == [(1, False), (2, False), (1, True)]
    assert [(run.strategy, run.workers) for run in measured[3:]] == [("parameter-server", 1), ("parameter-server", 2)]
    assert measured[4].sent_bytes == pytest.approx(2 * measured[4].gradient_bytes, rel=0.1)
    assert measured[4].step_tokens == pytest.approx(measured[1].step_tokens, rel=0.05)
    assert measured[3].compute > measured[3].transfer  # on loopback, so the turn's phases are told apart
    assert "would saturate" in output
    assert measured[1].sent_bytes == pytest.approx(measured[1].gradient_bytes, rel=0.1)
    assert measured[1].step_tokens == pytest.approx(2 * measured[0].step_tokens, rel=0.05)
    assert "Projected, not measured" in output
    assert (project.root / "reports/scale/scale.png").read_bytes().startswith(b"\x89PNG")
    assert project.run("git", "status", "--porcelain") == ""
