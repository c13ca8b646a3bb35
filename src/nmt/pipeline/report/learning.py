"""What the dev curves say: whether a model is fully trained, and whether it overfits."""

from functools import partial

import numpy as np

from nmt.pipeline.report.verdict import Verdict
from nmt.pipeline.telemetry.records import Evaluation
from nmt.pipeline.training.checkpoints import State
from nmt.pipeline.training.schedule import learning_rate

MIN_POINTS = 4
# Gains are what the fitted slopes would bring over this share of the steps made so far.
HORIZON = 0.25
LOSS_GAIN = 0.03
BLEU_GAIN = 1.0
OVERFITTING_RISE = 0.03
DIVERGENCE_HINT = "Lower train.learning_rate."


def _too_few(question: str, state: State, advice: str = "") -> Verdict:
    evidence = f"It takes {MIN_POINTS} evaluations on the dev set, and the run has {len(state.evaluations)}."
    return Verdict.unknown(question, "points", evidence, advice)


def _telling_points(state: State) -> list[Evaluation]:
    """The later evaluations at which the rate was still high. As it falls to zero, any curve flattens."""
    points = state.evaluations
    live = len(points)
    if state.train.schedule == "linear":
        rates = [learning_rate(state.train, point.step) for point in points]
        live = max(3, *(count for count, rate in enumerate(rates, 1) if rate >= max(rates) / 2))
    return points[min(live - 2, live * 3 // 5) : live]


def _gain(steps: list[int], values: list[float], horizon: float) -> tuple[float, float]:
    """The fitted change over `horizon` steps, and its standard error where there are points enough."""
    slope, start = np.polyfit(steps, values, 1)
    misfit = np.sum((np.polyval([slope, start], steps) - values) ** 2) / max(1, len(steps) - 2)
    return float(slope * horizon), float(np.sqrt(misfit / (np.var(steps) * len(steps))) * horizon)


def converged(state: State, epochs: float = 1) -> Verdict:
    question = "Is the model fully trained?"
    verdict, last = partial(Verdict, question=question), state.evaluations[-1:]
    if len(state.evaluations) < MIN_POINTS:
        # A finished run is not made again for another train.checkpoint_every, so only more steps can help.
        least = MIN_POINTS * state.train.checkpoint_every
        longer = (
            f"Raise train.max_steps to {least:,} or more." if state.train.max_steps < least else "Raise train.patience."
        )
        return _too_few(question, state, longer if state.finished() else "Let the run go on.")

    points = _telling_points(state)
    steps, horizon = [point.step for point in points], HORIZON * last[0].step
    loss, _ = _gain(steps, [point.dev_loss for point in points], horizon)
    bleu, bleu_error = _gain(steps, [point.dev_bleu for point in points], horizon)
    evidence = (
        f"At their slopes from step {steps[0]:,} to {steps[-1]:,}, another {horizon:,.0f} steps would change dev loss "
        f"by {loss:+.3f} and dev BLEU by {bleu:+.1f}."
    )
    if steps[-1] != last[0].step:
        evidence += " Later steps are left out: the learning rate was falling to zero, which flattens any curve."
    # A slope that the rest of the run did not bear out was noise, or the end of the first steep fall.
    later = [point for point in state.evaluations if point.step >= steps[0]]
    loss_falls = min(-loss, later[0].dev_loss - last[0].dev_loss) > LOSS_GAIN
    bleu_rises = min(bleu - 2 * bleu_error, last[0].dev_bleu - later[0].dev_bleu) > BLEU_GAIN
    if _has_diverged(state):
        evidence = "Dev loss and training loss have both risen from their lowest."
        return verdict(
            answer=False, tone="warning", headline="No, it diverged.", evidence=evidence, advice=DIVERGENCE_HINT
        )
    if since := overfitting_since(state):
        evidence = f"Dev loss was lowest at step {since:,}, and has risen since."
    elif state.stopped_early():
        evidence = f"{state.train.patience} checkpoints in a row improved neither dev loss nor dev BLEU."
    elif epochs < 1 or loss_falls or (bleu_rises and loss < LOSS_GAIN):
        if epochs < 1:  # so short a run has few and noisy points
            evidence = f"It has seen only {epochs:.0%} of the training text."
        advice = "Raise train.max_steps." if state.finished() else "Let the run go on."
        if state.finished() and state.train.schedule == "linear":
            advice += " That stretches the learning rate's schedule, so most steps are made again."
        return verdict(
            answer=False, tone="warning", headline="No, it was still learning.", evidence=evidence, advice=advice
        )
    return verdict(
        answer=True,
        tone="good",
        headline="Yes, more steps would bring little.",
        evidence=evidence,
        advice="To do better, add data, or change the model or the learning rate.",
    )


def overfitting_since(state: State) -> int | None:
    """The step of the lowest dev loss, if dev loss has risen since while training loss has fallen."""
    if len(state.evaluations) < MIN_POINTS:
        return None
    best, last = min(state.evaluations, key=lambda point: point.dev_loss), state.evaluations[-1]
    risen = last.dev_loss - best.dev_loss > OVERFITTING_RISE
    return best.step if risen and last.train_loss < best.train_loss else None


def _has_diverged(state: State) -> bool:
    risen = state.evaluations[-1].dev_loss - min(point.dev_loss for point in state.evaluations) > OVERFITTING_RISE
    return risen and not overfitting_since(state)


def overfitting(state: State) -> Verdict:
    question = "Is it overfitting?"
    if len(state.evaluations) < MIN_POINTS:
        return _too_few(question, state)
    best, last = min(state.evaluations, key=lambda point: point.dev_loss), state.evaluations[-1]
    verdict = partial(Verdict, question=question)
    if overfitting_since(state):
        return verdict(
            answer=True,
            tone="warning",
            headline=f"Yes, since step {best.step:,}{' or earlier' if best is state.evaluations[0] else ''}.",
            evidence=(
                f"From there to step {last.step:,}, dev loss rose from {best.dev_loss:.3f} to {last.dev_loss:.3f}, "
                f"while the loss on a fixed sample of training pairs fell from {best.train_loss:.3f} to "
                f"{last.train_loss:.3f}."
            ),
            advice="Add data, raise model.dropout, or train for fewer steps.",
        )
    diverged = _has_diverged(state)
    return verdict(
        answer=False,
        tone="warning" if diverged else "good",
        headline="No, but both losses have risen." if diverged else "No.",
        evidence=(
            f"Dev loss is {last.dev_loss:.3f} at step {last.step:,}, and its lowest is {best.dev_loss:.3f}. On a fixed "
            f"sample of training pairs the loss is {last.train_loss:.3f}; a gap does no harm until dev loss rises."
        ),
        advice=DIVERGENCE_HINT if diverged else "Nothing to change.",
    )
