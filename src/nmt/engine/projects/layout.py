"""Where things lie in a project."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nmt.engine.projects.listing import direction_names
from nmt.engine.projects.names import DIRECTION
from nmt.system.errors import NmtError


@dataclass(frozen=True)
class _InRoot:
    relative: str

    def __get__(self, project: "Layout", owner: type) -> Path:
        return project.root / self.relative


@dataclass(frozen=True)
class _OfDirection:
    """`{}` stands for the direction's folder."""

    relative: str

    def __get__(self, project: "Layout", owner: type) -> Path:
        return project.root / self.relative.format(project.folder or ".")


@dataclass(frozen=True)
class Layout:
    """A project, or one direction of it. `Layout()` is the current folder."""

    root: Path = Path()
    home: Path | None = None
    """For a scratch project, the folder to which the user's paths are relative."""
    direction: str = ""
    """Its name, in a project that has several."""
    folder: str = ""
    """That name too, unless its files lie in the root."""

    params_file = _InRoot("params.yaml")
    graph = _InRoot("dvc.yaml")
    lock_file = _InRoot("dvc.lock")
    corrections = _OfDirection("{}/corrections.tsv")
    client_glossaries = _InRoot("client-glossaries.tsv")
    corpus_checksums = _InRoot("corpora.lock")
    secrets = _InRoot(".env")
    dvc_config = _InRoot(".dvc/config")
    overview = _InRoot("reports/overview.html")

    work = _InRoot(".nmt")  # in neither git nor DVC
    stamps = _OfDirection(".nmt/stamps/{}")
    runs = _OfDirection(".nmt/{}/runs")
    earlier_curves = _OfDirection(".nmt/{}/tensorboard")
    scratch = _OfDirection(".nmt/{}/scratch")
    student_run = _OfDirection(".nmt/{}/student")
    failure = _OfDirection(".nmt/{}/failure")
    registry = _OfDirection(".nmt/{}/registry")
    downloads = _InRoot(".nmt/downloads")
    workspaces = _InRoot(".nmt/workspaces")
    reviews = _InRoot(".nmt/reviews")
    prefect = _InRoot(".nmt/prefect")

    raw = _OfDirection("{}/data/raw")
    synthetic = _OfDirection("{}/data/synthetic")
    clean = _OfDirection("{}/data/clean")
    shuffled = _OfDirection("{}/data/shuffled")
    tokenized = _OfDirection("{}/data/tokenized")

    checkpoints = _OfDirection("{}/models/checkpoints")
    selected = _OfDirection("{}/models/selected")
    student = _OfDirection("{}/models/student")
    versions = _OfDirection("{}/models/versions")
    production = _OfDirection("{}/models/production")

    reports = _OfDirection("{}/reports")
    train_log = _OfDirection("{}/reports/train.log")
    tensorboard = _OfDirection("{}/reports/tensorboard")
    curves = _OfDirection("{}/reports/curves")
    selection = _OfDirection("{}/reports/selection.json")
    evaluation = _OfDirection("{}/reports/evaluation")
    scale = _OfDirection("{}/reports/scale")
    metrics = _OfDirection("{}/reports/metrics.json")
    summary = _OfDirection("{}/reports/summary.txt")
    timing = _OfDirection("{}/reports/timing")
    usage = _OfDirection("{}/reports/usage.json")
    facts = _OfDirection("{}/reports/report.json")
    page = _OfDirection("{}/reports/report.html")
    sweep = _OfDirection("{}/reports/sweep")

    @classmethod
    def at(cls, path: Path) -> Self:
        """`path` is a project's root, or a direction's folder."""
        root, name = Path(os.path.normpath(path / "..")), path.absolute().name
        if DIRECTION.fullmatch(name) and not cls(path).params_file.exists() and cls(root).params_file.exists():
            return next((each for each in cls(root).directions() if each.folder == name), cls(path))
        return cls(path)

    @property
    def relative(self) -> Self:
        """It gives the names that git and DVC use."""
        return replace(self, root=Path())

    @property
    def original(self) -> Path:
        """The user's project, also for its copy in a private workspace or in `dvc exp run --temp`."""
        return Path(re.split(r"/\.nmt/workspaces/|/\.dvc/tmp/exps/", str(self.root.resolve()))[0])

    @property
    def in_original(self) -> Self:
        """The same direction's paths in the user's project."""
        return replace(self, root=self.original)

    @property
    def metric_scores(self) -> Path:
        """Every copy of the project shares them."""
        return self.in_original.downloads / "scores.sqlite"

    @property
    def kernels(self) -> Path:
        """What XLA has compiled. All directions and workspaces share it."""
        return self.in_original.downloads.with_name("kernels")

    @property
    def name(self) -> str:
        return self.original.name

    def directions(self, name: str | None = None) -> list[Self]:
        """All, or the one of that name. A project with one pair needs no valid params.yaml for that."""
        try:
            first, listed = direction_names(self.params_file)
        except NmtError:
            if name or any(self.root.glob("*-*/data/clean")) or any(self.root.glob("*-*/models/versions")):
                raise
            return [self]
        found = {own: replace(self, direction=own, folder="" if own == first else own) for own in listed}
        if not found:
            found = {first: self}
        chosen = [each for own, each in found.items() if not name or own.lower() == name.lower()]
        if not chosen:
            raise NmtError(f"There is no direction {name}. This project has {', '.join(found)}.")
        return chosen

    def only(self, name: str | None) -> Self:
        first, *others = self.directions(name)
        if others:
            names = ", ".join(each.direction for each in (first, *others))
            raise NmtError(
                f"This project has several directions: {names}. Name one, as in --direction {first.direction}."
            )
        return first
