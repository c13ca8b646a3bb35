"""Finding the models that a path stands for."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.model.card import CARD
from nmt.project.layout import Project
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.translation.routes import Place

if TYPE_CHECKING:
    from nmt.versions.registry import Registry


def places_at(path: Path) -> list[Place]:
    """`path` is a project, a direction's folder, a model folder, or a folder of those that export has written."""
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
