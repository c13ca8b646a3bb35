"""Where a training step's time goes, by operation.

It takes steps of the projects that fine_tuning.py has left, on one core, under TensorFlow's profiler.
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import WORK, hardware

from nmt.pipeline.project.layout import Project
from nmt.pipeline.training import batches
from nmt.pipeline.training.feed import Feed
from nmt.pipeline.training.job import Job, first_weights, frozen_weights
from nmt.pipeline.training.rank import pin
from nmt.system.allocator import ALLOCATOR

STEPS = 4
KINDS = {
    "matrix products": ("_MklMatMul",),
    "attention's products and transposes": ("_MklBatchMatMulV2", "_MklTranspose"),
    "casts": ("Cast",),
    "sums and copies": ("AddV2", "AddN", "ConcatV2", "Pack", "Unpack"),
}


def profile(name: str) -> None:
    job = Job.of(project := Project(WORK / name), project.params())
    pin(job.model_copy(update={"core_shares": os.cpu_count()}))
    import tensorflow as tf
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

    from nmt.pipeline.training import devices
    from nmt.pipeline.training.network.transformer import Transformer
    from nmt.pipeline.training.steps import Steps

    devices.configure(1)
    model = Transformer(job.model, first_weights(job), devices.precision_for(job), frozen_weights(job))
    steps, (tokens, pairs, _, count) = Steps(model, job.train), Feed(job).batch(2)
    passes = list(batches.pack(tokens, batches.share(tokens, pairs, 0, 1), devices.pass_tokens(job, model.vocab_size)))

    def passed() -> tf.Tensor:
        return steps.flattened(steps.gradient(passes, 1 / count, [1])[1])

    steps.apply(gradient := passed(), 1, 0, 1)
    times: Counter[str] = Counter()
    for part, work in (("pass", passed), ("the optimizer", lambda: steps.apply(gradient, 1, 0, 1))):
        with tempfile.TemporaryDirectory() as folder:
            with tf.profiler.experimental.Profile(folder):
                for _ in range(STEPS):
                    work()
            planes = XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes()).planes
        for plane, event in ((own, each) for own in planes for line in own.lines for each in line.events):
            operation = plane.event_metadata[event.metadata_id].name.rpartition(":")[2].strip()
            kind = next((kind for kind, names in KINDS.items() if operation in names and part == "pass"), None)
            times[kind or (part if operation == "EagerExecute" else "")] += event.duration_ps / 1e9 / STEPS
    times["norms, softmax, the loss and the rest"] = times["pass"] - sum(times[kind] for kind in KINDS)
    print(name, *(f"  {kind}: {times[kind]:.0f} ms" for kind in times if kind not in ("", "pass")), sep="\n")


if __name__ == "__main__":
    if not ALLOCATOR.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | ALLOCATOR)
    print(hardware())
    for run in sys.argv[1:] or ["published", "all-weights"]:
        profile(run)
