"""Choosing the published model that a direction starts from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from nmt.engine.text.languages import base
from nmt.pipeline.corpus.sources.hub import NoSuchModelError, licence_of
from nmt.pipeline.corpus.sources.models import FoundModel, named_model
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError, TransientError

T5, LARGER_T5 = "google-t5/t5-small", "google-t5/t5-base"
LARGER_TOKENS_PER_MINUTE, LARGER_OVERHEAD_MINUTES, LARGER_LEAST_MINUTES = 11_000, 25, 120  # of one core
T5_TARGETS = ("de", "fr", "ro")  # taught another one, it is far behind a model from scratch: docs/performance.md


@dataclass(frozen=True)
class Start:
    name: str | None
    found: FoundModel | None
    reason: str


def affords_larger(core_minutes: float, tokens: float) -> bool:
    """Whether t5-base can train on so many target tokens in that time."""
    return core_minutes >= max(LARGER_LEAST_MINUTES, LARGER_OVERHEAD_MINUTES + tokens / LARGER_TOKENS_PER_MINUTE)


def candidates(languages: tuple[str, str], is_larger: bool, lacks_usual: Callable[[], bool]) -> Iterator[str]:
    """A larger model takes three times as long to tune and to run, so it needs the time, or no other of its family."""
    source, target = map(base, languages)
    yield f"Helsinki-NLP/opus-mt-{source}-{target}"
    if is_larger or lacks_usual():
        yield f"Helsinki-NLP/opus-mt-tc-big-{source}-{target}"
    if source == "en" and target in T5_TARGETS:
        yield from [LARGER_T5, T5] if is_larger else [T5]


def choose_start(
    project: Project, languages: tuple[str, str], audition: Callable[[FoundModel, str], float], is_larger: bool
) -> Start:
    """`audition` gives a model's chrF on the user's text, and raises for one that does not translate it."""
    unusable, missing, models = [], [], {}
    scores: dict[str, float] = {}
    try:
        for name in candidates(languages, is_larger, lambda: not scores):
            try:
                models[name] = named_model(project, name, languages)
                scores[name] = audition(models[name], name)
            except TransientError:
                raise
            except NoSuchModelError:
                missing.append(name)
            except NmtError as error:
                unusable.append(f" {error}")
        if scores:
            best = max(scores, key=scores.__getitem__)
            reason = f"Starts from {best}, whose licence is {licence_of(best, models[best].revision)}."
            if others := [f"{name} {chrf:.1f}" for name, chrf in scores.items() if name != best]:
                reason += f" On a sample of your text it scores {scores[best]:.1f} chrF, and {', '.join(others)}."
            return Start(best, models[best], reason + _passed_over(missing, unusable))
        licence_of(T5, None)  # a proxy that refuses everything must not pass for a hub that has nothing
    except (TransientError, NoSuchModelError) as error:
        raise TransientError(
            f"Hugging Face cannot be reached, so no start can be chosen. {error} To train from scratch, leave out "
            "--from, or set warm_start.model to null."
        ) from None
    return Start(None, None, f"Trains from scratch, since no published model fits.{_passed_over(missing, unusable)}")


def _passed_over(missing: list[str], unusable: list[str]) -> str:
    return "".join(([f" Hugging Face does not give out {' or '.join(missing)}."] if missing else []) + unusable)
