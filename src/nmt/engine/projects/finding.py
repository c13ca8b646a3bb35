"""Finding the models that a name stands for. Commands, the server and params.yaml all ask here."""

import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.projects.layout import Layout
from nmt.system.errors import NmtError
from nmt.system.progress import say

Pair = tuple[str, str]


@dataclass(frozen=True)
class Place:
    links: tuple[Path, ...]
    """Where a model may be. The first that exists counts."""
    corrections: Path | None = None

    def link(self) -> Path:
        return next((link for link in self.links if link.exists()), self.links[-1])

    def languages(self) -> Pair:
        text = ModelCard.of(self.link()).text
        return text.source_lang, text.target_lang


def find_models(path: Path, wanted: Sequence[Pair] = ()) -> list[Place]:
    """`path` is a project, a direction's folder, a version, a model folder, a folder of those, or a published model.

    A published model is imported for the pairs that are `wanted`.
    """
    if is_version(path):
        path = _version_folder(Layout.at(path.parent), path.name)
    elif is_published(path):
        if not wanted:
            raise NmtError(f"There is no model folder {path}. For a published model, give --target-lang.")
        from nmt.pipeline.corpus.sources.models import published_model  # the engine alone cannot import one

        return [Place((published_model(path, pair),)) for pair in wanted]
    if (project := Layout.at(path)).params_file.exists():
        return _of_project(project)
    if not (path / CARD).exists() and (cards := sorted(path.glob(f"*-*/{CARD}"))):
        return [Place((card.parent,)) for card in cards]
    return [Place((path,), _corrections_beside(path))]


def is_version(path: Path) -> bool:
    """Such as v3 or ../mt/en-fr/v3."""
    has_its_name = bool(re.fullmatch(r"v\d+", path.name)) and not path.exists()
    return has_its_name and Layout.at(path.parent).params_file.exists()


def is_published(path: Path) -> bool:
    if path.exists():
        return (path / "config.json").exists() and not (path / CARD).exists() and not (path / "model.bin").exists()
    is_org_and_name = len(path.parts) == 2 and not path.is_absolute() and not path.parent.exists()
    return is_org_and_name and path != Layout().selected


def model_of(direction: Layout) -> Place:
    """Its production model, or else its selected one."""
    if not direction.production.exists() and _has_versions(direction):
        with suppress(ModuleNotFoundError):  # in a clone, DVC has yet to fetch the production model
            _fetching().production_model(direction)
    return Place((direction.production, direction.selected), direction.corrections)


def _has_versions(direction: Layout) -> bool:
    """Asked before the pipeline is imported, which takes a second."""
    command = ["git", "for-each-ref", "--count=1", "refs/tags/nmt/", "refs/nmt/"]
    try:
        return bool(subprocess.run(command, cwd=direction.root, capture_output=True).stdout)
    except OSError:
        return False


def _of_project(project: Layout) -> list[Place]:
    directions = [project] if project.direction else project.directions()
    places = {direction: model_of(direction) for direction in directions}
    trained = [place for place in places.values() if place.link().exists()]
    if not trained:
        return list(places.values())
    for direction, place in places.items():
        if place not in trained:
            say(f"Note: {direction.direction} has no model yet.")
    return trained


def _version_folder(project: Layout, name: str) -> Path:
    if not project.direction and (others := project.directions())[1:]:
        raise NmtError(f"Each direction has its own {name}. Name one, as in {others[-1].direction}/{name}.")
    if not (project.versions / name).exists():
        _fetching().version_model(project, name)
    return project.versions / name


def _corrections_beside(model: Path) -> Path | None:
    """Those of the project in whose models/ it lies."""
    for folder in model.absolute().parents[:2]:
        if folder.name == Layout().selected.parent.name and (owner := Layout.at(folder.parent)).params_file.exists():
            return owner.corrections
    return None


def _fetching() -> ModuleType:
    """A version that is not on disk needs DVC, and so the pipeline."""
    import nmt.pipeline.versions.fetching as fetching

    return fetching
