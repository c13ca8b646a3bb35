"""A project's whole training step as one XLA program, for a machine that has a GPU and JAX but no TensorFlow.

    python -m benchmarks gpu_step PROJECT [--steps 200] [--precision bfloat16]

The project is tokenized. This trains for that many steps on the CPU in float32, and writes the program, its inputs and
the CPU's losses to benchmarks/work/gpu_step. It then runs `_jax_step.py` on them, which is all that the GPU's machine
needs. Every batch has the commonest shape, so the program compiles once.
"""

import argparse
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import tensorflow as tf
from harness import WORK, peer_environment

from nmt.pipeline.project.layout import Project
from nmt.pipeline.training import batches
from nmt.pipeline.training.feed import Feed
from nmt.pipeline.training.job import Job, alignment_table, first_weights
from nmt.pipeline.training.network.transformer import Transformer
from nmt.pipeline.training.steps import Numbers, Pass, Steps

FOLDER = WORK / "gpu_step"
WHOLE_BATCH = 2**20  # tokens in a pass


def inputs_of(job: Job, steps: Steps, count: int) -> list[list[tf.Tensor]]:
    feed, packed = Feed(job), []
    for step in range(1, 4 * count):
        tokens, pairs, _, target_tokens = feed.batch(step)
        (rows,) = batches.pack(tokens, pairs, WHOLE_BATCH, batches.GPU_ROW_MULTIPLE)
        packed.append((rows, target_tokens))
    shape = Counter(rows.source.shape for rows, _ in packed).most_common(1)[0][0]
    alike = [each for each in packed if each[0].source.shape == shape]
    chosen = (alike[step % len(alike)] for step in range(count))
    return [
        [*steps.on_device([rows], [step])[0], Numbers.at(job.train, step, tokens).sent()]
        for step, (rows, tokens) in enumerate(chosen, 1)
    ]


def whole_step(job: Job, precision: str) -> tuple[Steps, tf.types.experimental.PolymorphicFunction]:
    steps = Steps(Transformer(job.model, first_weights(job), precision, alignments=alignment_table(job)), job.train)

    def step(source: tf.Tensor, target: tf.Tensor, keys: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        return steps.apply(steps.gradient([Pass(source, target, keys)], [numbers]), numbers)

    return steps, tf.function(step, jit_compile=True, autograph=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--precision", default="bfloat16")
    arguments = parser.parse_args()
    project = Project(arguments.project)
    job = Job.of(project, project.params())

    steps, step = whole_step(job, arguments.precision)
    inputs = inputs_of(job, steps, arguments.steps)
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "step.mlir").write_text(step.experimental_get_compiler_ir(*inputs[0])(stage="stablehlo"))
    concrete = step.get_concrete_function(*inputs[0])
    values = {id(variable.handle): variable for variable in concrete.variables}
    captured = [values.get(id(each), each).numpy() for each in concrete.captured_inputs]
    is_state = [each.dtype == tf.resource for each in concrete.captured_inputs]

    on_cpu = whole_step(job, "float32")[1].python_function
    losses = [float(on_cpu(*each)[0]) for each in inputs]
    np.savez(FOLDER / "captured.npz", *captured)
    np.savez(FOLDER / "inputs.npz", *map(np.array, zip(*inputs, strict=True)))
    np.savez(FOLDER / "expected.npz", losses=losses, is_state=is_state)
    python = peer_environment("jax", ["jax"]) / "python"
    subprocess.run([python, Path(__file__).with_name("_jax_step.py"), FOLDER], check=True)


if __name__ == "__main__":
    main()
