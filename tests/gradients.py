"""A step's gradient as an array."""

from itertools import repeat

from nmt.pipeline.training.steps import Numbers


def loss_and_gradient(steps, passes, seed=0):
    """Both are sums over the tokens."""
    parcel = steps.gradient(steps.on_device(passes, [seed]), repeat(Numbers(1, 0, 1, 1, 0).sent())).numpy()
    return parcel[steps.size], parcel[: steps.size]
