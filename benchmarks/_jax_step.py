"""Runs what `gpu_step` has written, on JAX's first device: `python _jax_step.py FOLDER`. It needs only JAX."""

import sys
import time
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_compile_options

TOLERANCE = 0.03  # of the mean loss over ten steps


def main(folder: Path) -> None:
    jax.config.update("jax_enable_x64", True)
    device, expected = jax.devices()[0], np.load(folder / "expected.npz")
    program = device.client.compile_and_load((folder / "step.mlir").read_text(), [device], get_compile_options(1, 1))
    captured = [jax.device_put(each) for each in np.load(folder / "captured.npz").values()]
    inputs = [jax.device_put(list(each)) for each in zip(*np.load(folder / "inputs.npz").values(), strict=True)]
    places, outcomes, started = np.flatnonzero(expected["is_state"]), [], 0.0
    for batch in inputs:
        outcome, *state = program.execute(batch + captured)
        for place, value in zip(places, state, strict=True):
            captured[place] = value
        outcomes.append(outcome)
        if not started:  # the first step is not timed
            jax.block_until_ready(state)
            started = time.perf_counter()
    jax.block_until_ready(captured)
    seconds, tokens = time.perf_counter() - started, sum(float(batch[-1][0]) for batch in inputs[1:])
    print(f"{device.device_kind}: {1000 * seconds / (len(inputs) - 1):.1f} ms a step, {tokens / seconds:,.0f} tokens/s")

    own, cpu = (np.convolve(each, np.ones(10) / 10, "valid") for each in (np.array(outcomes)[:, 0], expected["losses"]))
    gap = np.abs(own / cpu - 1).max()
    print(f"The loss goes from {own[0]:.3f} to {own[-1]:.3f}, at most {gap:.2%} from TensorFlow's on the CPU.")
    sys.exit(not gap < TOLERANCE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
