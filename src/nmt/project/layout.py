"""A project, and where things lie in it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nmt.project.params.schema import Params


@dataclass(frozen=True)
class _InRoot:
    relative: str

    def __get__(self, project: "Project", owner: type) -> Path:
        return project.root / self.relative


@dataclass(frozen=True)
class Project:
    """`Project()` is the current folder, and so gives the relative names that git and DVC use."""

    root: Path = Path()
    home: Path | None = None
    """For a scratch project, the folder to which the user's paths are relative."""

    params_file = _InRoot("params.yaml")
    graph = _InRoot("dvc.yaml")
    lock_file = _InRoot("dvc.lock")
    corrections = _InRoot("corrections.tsv")
    client_glossaries = _InRoot("client-glossaries.tsv")
    secrets = _InRoot(".env")
    dvc_config = _InRoot(".dvc/config")

    work = _InRoot(".nmt")  # in neither git nor DVC
    stamps = _InRoot(".nmt/stamps")
    runs = _InRoot(".nmt/runs")
    downloads = _InRoot(".nmt/downloads")
    scratch = _InRoot(".nmt/scratch")
    workspaces = _InRoot(".nmt/workspaces")
    prefect = _InRoot(".nmt/prefect")
    glossary_files = _InRoot(".nmt/glossaries")  # of format 1, until they are moved into `client_glossaries`

    raw = _InRoot("data/raw")
    synthetic = _InRoot("data/synthetic")
    clean = _InRoot("data/clean")
    shuffled = _InRoot("data/shuffled")
    tokenized = _InRoot("data/tokenized")

    checkpoints = _InRoot("models/checkpoints")
    selected = _InRoot("models/selected")
    versions = _InRoot("models/versions")
    production = _InRoot("models/production")

    reports = _InRoot("reports")
    train_log = _InRoot("reports/train.log")
    tensorboard = _InRoot("reports/tensorboard")
    curves = _InRoot("reports/curves")
    selection = _InRoot("reports/selection.json")
    evaluation = _InRoot("reports/evaluation")
    scale = _InRoot("reports/scale")
    metrics = _InRoot("reports/metrics.json")
    summary = _InRoot("reports/summary.txt")
    timing = _InRoot("reports/timing")
    usage = _InRoot("reports/usage.json")
    facts = _InRoot("reports/report.json")
    page = _InRoot("reports/report.html")
    sweep = _InRoot("reports/sweep")

    @property
    def original(self) -> Path:
        """The user's project, also for its copy in a private workspace or in `dvc exp run --temp`."""
        return Path(re.split(r"/\.nmt/workspaces/|/\.dvc/tmp/exps/", str(self.root.resolve()))[0])

    @property
    def name(self) -> str:
        return self.original.name

    def base_of(self, given: str) -> Path:
        """A copy has the project's files, but not its neighbours."""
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

    def params(self, text: str | None = None) -> "Params":
        """Of params.yaml, or of `text` in its place.

        Every project trains on its corrections. Optional corpora that have no text yet are left out.
        """
        from nmt.project.params.loading import parse_params, read_params

        params = parse_params(text or read_params(self.params_file), str(self.params_file))
        data = params.data.with_corrections()
        train = [
            each
            for each in data.train
            if not (each.optional or each.is_corrections) or self._has_text(each.files[0].path or "", data.languages)
        ]
        return params.model_copy(update={"data": data.model_copy(update={"train": train or params.data.train})})

    def _has_text(self, name: str, languages: tuple[str, str]) -> bool:
        from nmt.translation.ledgers import Ledger

        path = self.users_path(name)
        if path.name == self.corrections.name:  # reading also puts back what git has taken away
            return path.parent.is_dir() and any(each.value for each in Ledger(path, languages).read().values())
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(file.read(4096).strip())
