from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.telemetry.usage import Attempt, Usage


def test_steps_that_a_restart_took_again_belong_to_the_restart():
    first, second = (
        Attempt(started="", cluster=Cluster(), versions={}, first_step=step, steps=steps)
        for step, steps in ((1, 140), (101, 120))
    )
    usage = Usage(attempts=[first, second])
    assert [usage.surviving_steps(each) for each in usage.attempts] == [100, 120]
    assert usage.longest() == second
