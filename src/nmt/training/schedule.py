"""The learning rate at each step."""

from nmt.params.schema import Train


def learning_rate(train: Train, step: int) -> float:
    """The rate of a step, counted from 1."""
    warmup = max(1, train.warmup_steps)
    if train.schedule == "inverse-sqrt":
        decay = (warmup / step) ** 0.5
    else:
        decay = (train.max_steps + 1 - step) / (train.decay_share * train.max_steps)
    return train.learning_rate * min(step / warmup, 1.0, decay)
