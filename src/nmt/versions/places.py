"""Finding the models that a path stands for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.model.card import CARD
from nmt.project.layout import Project
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.storage import user_cache
from nmt.translation.routes import Pair, Place

if TYPE_CHECKING:
    from nmt.versions.registry import Registry


def places_at(path: Path, wanted: Sequence[Pair] = ()) -> list[Place]:
    """`path` is a project, a direction's folder, a version, a model folder, a folder of those, or a published model.

    That last one is imported for the pairs that are `wanted`.
    """
    if (
        not path.exists()
        and re.fullmatch(r"v\d+", path.name)
        and (project := Project.at(path.parent)).params_file.exists()
    ):
        path = _version_folder(project, path.name)
    elif is_published(path):
        return _imported(path, wanted)
    if (project := Project.at(path)).params_file.exists():
        directions = [project] if project.direction else project.directions()
        trained = [each for each in directions if default_model(each).exists()] or directions
        for each in (each for each in directions if each not in trained):
            say(f"Note: {each.direction} has no model yet.")
        return [Place((each.production, each.selected), each.corrections) for each in trained]
    if not (path / CARD).exists() and (cards := sorted(path.glob(f"*-*/{CARD}"))):
        return [Place((card.parent,)) for card in cards]
    for folder in (folder for folder in path.absolute().parents[:2] if folder.name == Project().selected.parent.name):
        if (owner := Project.at(folder.parent)).params_file.exists():
            return [Place((path,), owner.corrections)]
    return [Place((path,))]


def _version_folder(project: Project, name: str) -> Path:
    if not project.direction and (others := project.directions())[1:]:
        raise NmtError(f"Each direction has its own {name}. Name one, as in {others[-1].direction}/{name}.")
    if not (folder := project.versions / name).exists():
        raise NmtError(
            f"There is no model {name} here. `nmt models` lists the versions, and `nmt models restore {name} DIR` "
            "fetches one that was refused or has expired."
        )
    return folder


def is_published(path: Path) -> bool:
    if path.exists():
        return (path / "config.json").exists() and not (path / CARD).exists() and not (path / "model.bin").exists()
    return len(path.parts) == 2 and not path.is_absolute() and not path.parent.exists() and path != Project().selected


def _imported(path: Path, wanted: Sequence[Pair]) -> list[Place]:
    from nmt.corpus.sources.models import find_model

    if not wanted:
        raise NmtError(f"There is no model folder {path}. For a published model, give --target-lang.")
    cache = Project(user_cache(), home=Path())
    return [Place((find_model(cache, str(path), pair).folder,)) for pair in wanted]


def default_model(project: Project) -> Path:
    if not project.production.exists() and project.params_file.exists():
        from nmt.versions.registry import Registry

        with suppress(NmtError, OSError):  # in a clone, DVC has yet to fetch the production model
            follow_registry(project, Registry.read(project))
    return project.production if project.production.exists() else project.selected


def follow_registry(project: Project, registry: "Registry") -> None:
    if not registry.is_followed(project):
        from nmt.versions.store import catch_up  # DVC is slow to import

        catch_up(project)
