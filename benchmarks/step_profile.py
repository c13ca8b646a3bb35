"""Where a training step's time goes, by operation.

It takes steps of tokenized projects under benchmarks/work, which other benchmarks have left, on one core and under
TensorFlow's profiler. A step has one rank's share of the batch. The matmul peak is measured in the same process.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from itertools import repeat
from pathlib import Path

from harness import WORK, hardware
from training_speed import flops_per_target_token, time_matmul

from nmt.pipeline.project.layout import Project
from nmt.pipeline.training import batches
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.rank import pin
from nmt.system.allocator import ALLOCATOR

STEPS, RANKS, SHOWN = 6, 2, 10
COPIES = ("Cast", "AddV2", "AddN", "ConcatV2", "Pack", "Unpack")


def profile(name: str) -> None:
    job = Job.of(project := Project(WORK / name), project.params())
    pin(job.model_copy(update={"core_shares": os.cpu_count()}))
    import tensorflow as tf
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

    from nmt.pipeline.training import devices
    from nmt.pipeline.training.collective import Collective
    from nmt.pipeline.training.steps import Numbers
    from nmt.pipeline.training.strategies.synchronous import Synchronous

    devices.configure(1)
    updater = Synchronous(job, Collective(0, 1))
    steps, (tokens, pairs, source, target) = updater.steps, updater.feed.batch(2)
    rows = list(batches.pack(tokens, batches.share(tokens, pairs, 0, RANKS), updater.pass_tokens))
    passes, numbers = steps.on_device(rows, [1]), Numbers.at(job.train, 1, target).sent()
    parcel = steps.gradient(passes, repeat(numbers))
    steps.apply(parcel, numbers)
    print(f"{name}: rows of {rows[0].source.shape} and {rows[0].target.shape}")
    for part, work in (
        ("the pass", lambda: steps.gradient(passes, repeat(numbers))),
        ("the whole optimizer", lambda: steps.apply(parcel, numbers)),
    ):
        started = time.perf_counter()
        for _ in range(STEPS):
            work()
        seconds = (time.perf_counter() - started) / STEPS
        print(f"{part}: {1e3 * seconds:.1f} ms")
        if part == "the pass":
            flops = target / RANKS * flops_per_target_token(project.params(), source / target)
            print(f"  {flops / seconds / time_matmul(updater.precision):.0%} of the matmul peak")
        with tempfile.TemporaryDirectory() as folder:
            with tf.profiler.experimental.Profile(folder):
                for _ in range(STEPS):
                    work()
            planes = XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes()).planes
        times: Counter[str] = Counter()
        for plane, event in ((own, each) for own in planes for line in own.lines for each in line.events):
            operation = plane.event_metadata[event.metadata_id].name.rpartition(":")[2].strip()
            if operation.startswith(("_Mkl", "wrapped_")) or "fusion" in operation or operation in COPIES:
                times[operation.partition(".")[0]] += event.duration_ps / 1e9 / STEPS
        print(*(f"  {milliseconds:6.1f} ms  {kind}" for kind, milliseconds in times.most_common(SHOWN)), sep="\n")


if __name__ == "__main__":
    if not ALLOCATOR.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | ALLOCATOR)
    print(hardware())
    for run in sys.argv[1:] or ["recipe-de"]:
        profile(run)
