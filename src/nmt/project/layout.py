"""A project, and where things lie in it."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.project.names import DIRECTION
from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.project.params.retraining import Retrain
    from nmt.project.params.schema import Params


@dataclass(frozen=True)
class _InRoot:
    relative: str

    def __get__(self, project: "Project", owner: type) -> Path:
        return project.root / self.relative


@dataclass(frozen=True)
class _OfDirection:
    """`{}` stands for the direction's folder."""

    relative: str

    def __get__(self, project: "Project", owner: type) -> Path:
        return project.root / self.relative.format(project.folder or ".")


@dataclass(frozen=True)
class Project:
    """A project, or one direction of it. `Project()` is the current folder."""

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
    secrets = _InRoot(".env")
    dvc_config = _InRoot(".dvc/config")
    overview = _InRoot("reports/overview.html")

    work = _InRoot(".nmt")  # in neither git nor DVC
    stamps = _OfDirection(".nmt/stamps/{}")
    runs = _OfDirection(".nmt/{}/runs")
    scratch = _OfDirection(".nmt/{}/scratch")
    student_run = _OfDirection(".nmt/{}/student")
    registry = _OfDirection(".nmt/{}/registry")
    downloads = _InRoot(".nmt/downloads")
    workspaces = _InRoot(".nmt/workspaces")
    reviews = _InRoot(".nmt/reviews")
    prefect = _InRoot(".nmt/prefect")
    glossary_files = _InRoot(".nmt/glossaries")  # of format 1, until they are moved into `client_glossaries`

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
    def at(cls, path: Path) -> "Project":
        """`path` is a project's root, or a direction's folder."""
        root, name = Path(os.path.normpath(path / "..")), path.absolute().name
        if DIRECTION.fullmatch(name) and not cls(path).params_file.exists() and cls(root).params_file.exists():
            return next((each for each in cls(root).directions() if each.folder == name), cls(path))
        return cls(path)

    @property
    def relative(self) -> "Project":
        """It gives the names that git and DVC use."""
        return replace(self, root=Path())

    def stage(self, name: str) -> str:
        return f"{name}@{self.direction}" if self.direction else name

    @property
    def original(self) -> Path:
        """The user's project, also for its copy in a private workspace or in `dvc exp run --temp`."""
        return Path(re.split(r"/\.nmt/workspaces/|/\.dvc/tmp/exps/", str(self.root.resolve()))[0])

    @property
    def name(self) -> str:
        return self.original.name

    def base_of(self, given: str) -> Path:
        """A copy has the project's files, but not its neighbours. Each direction has its own corrections."""
        if self.folder and Path(given) == Project().corrections:
            return self.corrections.parent
        is_copy = self.original != self.root.resolve()
        return self.home or (self.original if is_copy and given.startswith("../") else self.root)

    def users_path(self, given: str) -> Path:
        """A path from params.yaml."""
        return self.base_of(given) / os.path.expanduser(given)  # noqa: PTH111  (it never raises)

    def named(self, path: str | Path) -> str:
        """How params.yaml names a path: from the project's root, unless it is absolute and lies outside."""
        given = Path(path).expanduser()
        inside = Path(os.path.relpath(given, self.root))
        if inside.parts[:1] != ("..",):
            return str(inside)
        return (
            str(given)
            if given.is_absolute()
            else os.path.relpath(given.parent.resolve() / given.name, self.root.resolve())
        )

    def all_params(self, text: str | None = None) -> dict["Project", "Params"]:
        """Every direction with its parameters, from params.yaml or from `text` in its place."""
        from nmt.project.params.listing import read_params
        from nmt.project.params.loading import parse_directions

        found = parse_directions(text or read_params(self.params_file), str(self.params_file))
        return {
            replace(self, direction=params.data.direction if params.family else "", folder=folder): params
            for folder, params in found.items()
        }

    def directions(self, name: str | None = None) -> list["Project"]:
        """All, or the one of that name. A project with one pair needs no valid params.yaml for that."""
        from nmt.project.params.listing import direction_names

        try:
            first, listed = direction_names(self.params_file)
        except NmtError:
            if name or any(self.root.glob("*-*/data/clean")) or any(self.root.glob("*-*/models/versions")):
                raise
            return [self]
        found = {own: replace(self, direction=own, folder="" if own == first else own) for own in listed} or {
            first: self
        }
        chosen = [each for own, each in found.items() if not name or own.lower() == name.lower()]
        if not chosen:
            raise NmtError(f"There is no direction {name}. This project has {', '.join(found)}.")
        return chosen

    def only(self, name: str | None) -> "Project":
        first, *others = self.directions(name)
        if others:
            names = ", ".join(each.direction for each in (first, *others))
            raise NmtError(
                f"This project has several directions: {names}. Name one, as in --direction {first.direction}."
            )
        return first

    def params(self, text: str | None = None) -> "Params":
        """This direction's, as they are trained with."""
        found = {each.folder: params for each, params in self.all_params(text).items()}
        if self.folder not in found:
            raise NmtError(f"{self.params_file} has the directions {', '.join(filter(None, found))}. Name one of them.")
        return self.with_present_corpora(found[self.folder])

    def with_present_corpora(self, params: "Params") -> "Params":
        """Every direction trains on its corrections. Optional corpora that have no text yet are left out."""
        data = params.data.with_corrections()
        train = [
            each
            for each in data.train
            if not (each.optional or each.is_corrections) or self._has_text(each.files[0].path or "", data.languages)
        ]
        return params.model_copy(update={"data": data.model_copy(update={"train": train or params.data.train})})

    def retraining(self) -> "Retrain":
        """The schedule and the webhook are the same for all directions."""
        return next(iter(self.all_params().values())).retrain

    def _has_text(self, name: str, languages: tuple[str, str]) -> bool:
        from nmt.translation.ledgers import Ledger

        path = self.users_path(name)
        if path.name == self.corrections.name:  # reading also puts back what git has taken away
            return path.parent.is_dir() and any(each.value for each in Ledger(path, languages).read().values())
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(file.read(4096).strip())
