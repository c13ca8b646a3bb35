"""A project with its parameters."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.engine.memory.ledgers import Ledger
from nmt.engine.projects.layout import Layout
from nmt.engine.projects.listing import read_params
from nmt.pipeline.project.params.loading import parse_directions
from nmt.pipeline.project.params.retraining import Retrain
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.engine.metrics.scoring import Metrics


@dataclass(frozen=True)
class Project(Layout):
    """A project, or one direction of it. `Project()` is the current folder."""

    def stage(self, name: str) -> str:
        return f"{name}@{self.direction}" if self.direction else name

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

    def all_params(self, text: str | None = None) -> dict["Project", Params]:
        """Every direction with its parameters, from params.yaml or from `text` in its place."""
        found = parse_directions(text or read_params(self.params_file), str(self.params_file))
        return {
            replace(self, direction=params.data.direction if params.family else "", folder=folder): params
            for folder, params in found.items()
        }

    def params(self, text: str | None = None) -> Params:
        """This direction's, as they are trained with."""
        found = {each.folder: params for each, params in self.all_params(text).items()}
        if self.folder not in found:
            raise NmtError(f"{self.params_file} has the directions {', '.join(filter(None, found))}. Name one of them.")
        return self.with_present_corpora(found[self.folder])

    def with_present_corpora(self, params: Params) -> Params:
        """Every direction trains on its corrections. Optional corpora that have no text yet are left out."""
        data = params.data.with_corrections()
        train = [
            each
            for each in data.train
            if not (each.optional or each.is_corrections) or self._has_text(each.files[0].path or "", data.languages)
        ]
        return params.model_copy(update={"data": data.model_copy(update={"train": train or params.data.train})})

    def metrics_of(self, params: Params) -> "Metrics":
        from nmt.engine.metrics.scoring import metrics_of  # most stages need no sacreBLEU

        return metrics_of(params.score, params.data.target_lang, self.root, self.metric_scores)

    def retraining(self) -> Retrain:
        """The schedule and the webhook are the same for all directions."""
        return next(iter(self.all_params().values())).retrain

    def _has_text(self, name: str, languages: tuple[str, str]) -> bool:
        path = self.users_path(name)
        if path.name == self.corrections.name:  # reading also puts back what git has taken away
            return path.parent.is_dir() and any(each.value for each in Ledger(path, languages).read().values())
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(file.read(4096).strip())
