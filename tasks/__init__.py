"""One module for each stage. Its `STAGE` is the only declaration: dvc.yaml, the stamps and the flows follow from it."""

import importlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.pipeline.project.layout import Project

if TYPE_CHECKING:
    from nmt.pipeline.project.params.schema import Params

NAMES = ("download", "synthesize", "clean", "shuffle", "tokenize", "train", "select", "evaluate", "student", "report")
HERE = Project()


@dataclass(frozen=True)
class Stage:
    run: Callable[[Project, "Params"], None]
    version: int
    """Raised when the output changes for the same input. Other changes of code rerun nothing."""
    params: Sequence[str]
    deps: Sequence[Path]
    outs: Sequence[Path]
    paths: Callable[["Params"], Iterable[str | None]] = lambda _: ()
    """The user's files that its parameters name. A stage of the user's that makes one runs first."""
    content: Callable[[Project, "Params"], dict[str, Any]] = lambda *_: {}
    """Checksums of all that its parameters name, which DVC cannot follow: globs, packages, addresses and models."""
    is_timed: bool = True
    metrics: Sequence[Path] = ()
    plots: Sequence[dict[str, Any]] = ()


def stage_named(name: str) -> Stage:
    """Imported on demand, so that a stage loads only its own libraries."""
    return importlib.import_module(f"nmt.tasks.{name}").STAGE


def stages() -> dict[str, Stage]:
    return {name: stage_named(name) for name in NAMES}
