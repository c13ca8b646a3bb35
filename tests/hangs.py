"""A guard against work that never ends. It counts CPU time, which a busy machine does not stretch."""

import signal
from contextlib import contextmanager


@contextmanager
def within_cpu_seconds(seconds):
    def give_up(*_):
        raise TimeoutError(f"still running after {seconds} s")

    before = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
