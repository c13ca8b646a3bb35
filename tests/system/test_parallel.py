"""Work on all cores."""

import threading
import time

import pytest

from nmt.system.parallel import in_parallel


def test_results_keep_their_order_also_when_nested():
    assert list(in_parallel(lambda n: list(in_parallel(str, range(n))), range(20))) == [
        list(map(str, range(n))) for n in range(20)
    ]


def test_an_interruption_does_not_wait_for_long_work():
    started, done = threading.Event(), []

    def step(number):
        started.set()
        time.sleep(0.01)
        done.append(number)

    def items():
        yield range(1000)
        started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(in_parallel(lambda steps: list(in_parallel(step, steps)), items()))
    assert 0 < len(done) < 1000
