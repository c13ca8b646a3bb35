"""Choosing the published model that a direction starts from."""

from collections.abc import Callable
from dataclasses import dataclass

from nmt.corpus.sources.hub import NoSuchModelError, licence_of
from nmt.corpus.sources.models import FoundModel, find_model
from nmt.project.layout import Project
from nmt.system.errors import NmtError, TransientError
from nmt.text.languages import base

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


def candidates(languages: tuple[str, str], is_larger: bool) -> list[str]:
    """The best first. OPUS-MT's big models are better still, but three times as slow to tune and to run."""
    source, target = map(base, languages)
    names = [f"Helsinki-NLP/opus-mt-{source}-{target}", f"Helsinki-NLP/opus-mt-tc-big-{source}-{target}"]
    return [*names, *[LARGER_T5] * is_larger, T5] if source == "en" and target in T5_TARGETS else names


def choose_start(
    project: Project, languages: tuple[str, str], check: Callable[[FoundModel, str], None], is_larger: bool
) -> Start:
    """`check` raises for a model that does not translate the user's text."""
    unusable, missing = [], []
    try:
        for name in candidates(languages, is_larger):
            try:
                check(found := find_model(project, name, languages), name)
            except TransientError:
                raise
            except NoSuchModelError:
                missing.append(name)
            except NmtError as error:
                unusable.append(f" {error}")
            else:
                reason = f"Starts from {name}, whose licence is {licence_of(name, found.revision)}."
                return Start(name, found, reason + _passed_over(missing, unusable))
        licence_of(T5, None)  # a proxy that refuses everything must not pass for a hub that has nothing
    except (TransientError, NoSuchModelError) as error:
        raise TransientError(
            f"Hugging Face cannot be reached, so no start can be chosen. {error} To train from scratch, leave out "
            "--from, or set warm_start.model to null."
        ) from None
    return Start(None, None, f"Trains from scratch, since no published model fits.{_passed_over(missing, unusable)}")


def _passed_over(missing: list[str], unusable: list[str]) -> str:
    return "".join([f" Hugging Face does not give out {' or '.join(missing)}."] * bool(missing) + unusable)
