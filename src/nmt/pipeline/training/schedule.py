"""What changes from step to step: the learning rate, the guiding of alignments, and the corpora's weights."""

from nmt.pipeline.project.params.schema import Train


def learning_rate(train: Train, step: int) -> float:
    """The rate of a step, counted from 1."""
    return train.learning_rate * min(step / max(1, train.warmup_steps), decay(train, step))


def decay(train: Train, step: int) -> float:
    """What is left of the full rate. Guided alignment fades with it."""
    if train.schedule == "inverse-sqrt":
        return float(min(1.0, (max(1, train.warmup_steps) / step) ** 0.5))
    return min(1.0, (train.max_steps + 1 - step) / (train.decay_share * train.max_steps))


def steps_before_the_finish(train: Train) -> int:
    """After them, corpora have their final weights."""
    return round((1 - train.final_share) * train.max_steps)


def formula(train: Train) -> str:
    warmup = max(1, train.warmup_steps)
    if train.schedule == "inverse-sqrt":
        decay = f"√({warmup} / step)"
    else:
        decay = f"1, ({train.max_steps + 1} − step) / {train.decay_share * train.max_steps:g}"
    return f"{train.learning_rate:g} · min(step / {warmup}, {decay})"


def reason(train: Train) -> str:
    parts = []
    if train.warmup_steps:
        parts.append(
            f"It rises over the first {train.warmup_steps:,} steps, because large updates upset random weights "
            "while the optimizer's averages are still unsettled."
        )
    if train.schedule == "inverse-sqrt":
        parts.append("It falls with the square root of the step, so the run can be stopped or extended anywhere.")
    else:
        parts.append(
            f"Over the last {train.decay_share:.0%} of the steps it falls to zero, which lets the noise of the "
            "updates die down so that the weights settle."
        )
    if train.max_steps <= train.warmup_steps:
        parts.append("This run ends inside its warm-up, and never reaches the full rate.")
    return " ".join(parts)
