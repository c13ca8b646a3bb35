"""Getting a model that is not on disk yet: a version, or the production model of a clone."""

from contextlib import suppress
from dataclasses import asdict

from nmt.engine.projects.layout import Layout
from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.registry import Registry
from nmt.system.errors import NmtError


def version_model(layout: Layout, name: str) -> None:
    from nmt.pipeline.versions.store import ensure_folder  # DVC is slow to import

    project = Project(**asdict(layout))
    ensure_folder(project, Registry.read(project).named(name))


def production_model(layout: Layout) -> None:
    project = Project(**asdict(layout))
    with suppress(NmtError, OSError):
        follow_registry(project, Registry.read(project))


def follow_registry(project: Project, registry: Registry) -> None:
    if not registry.is_followed(project):
        from nmt.pipeline.versions.store import catch_up

        catch_up(project)
