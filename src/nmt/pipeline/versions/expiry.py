"""Freeing the space of expired versions.

DVC's cache keeps one copy of equal files and does not know who needs it. So nmt deletes only the files that nothing
but the pipeline reads, only from a cache that is the project's own, and only if no reference to them can be found.
"""

from pathlib import Path
from typing import Any

from dvc.repo import Repo

from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.git import Git
from nmt.pipeline.versions.production import uninstall
from nmt.pipeline.versions.registry import Registry
from nmt.pipeline.versions.store import restored_mark
from nmt.pipeline.versions.tags import Tags
from nmt.system.errors import NmtError
from nmt.system.progress import say

HINT = "`dvc gc -w --all-tags --all-experiments` frees them; on a shared cache, name the other projects with `-p`."


def free_expired(project: Project, registry: Registry) -> None:
    tags, names = Tags.of(project), project.relative
    present, working = tags.all(), [names.raw, names.shuffled, names.tokenized, names.checkpoints]
    expired = [version for version in registry.versions if not version.kept and version.name in present]
    if not expired:
        return
    for version in expired:
        uninstall(version.folder(project))
        tags.delete(version.name)
    listed = f"{project.direction} {', '.join(version.name for version in expired)}".strip()
    try:
        with Repo(str(project.root)) as repo:
            _check_cache_is_private(repo, project)
            own: set[str] = set()
            needed = _referenced(repo, tags.git)
            for version in expired:
                with repo.switch(version.commit):
                    for output in repo.index.outs:
                        is_own = Path(output.def_path) in working and not restored_mark(project, version).exists()
                        (own if is_own else needed).update(_objects(output.get_used_objs(force=True)))
            for name in own - needed:
                Path(repo.cache.local.oid_to_path(name)).unlink(missing_ok=True)
    except Exception as error:  # whatever went wrong, nothing is proved
        say(f"{listed} expired, but all files stay in DVC's cache: {str(error).rstrip('.')}. {HINT}")
    else:
        say(f"{listed} expired. The selected model, the clean text and the reports stay in DVC's cache: {HINT}")


def _check_cache_is_private(repo: Repo, project: Project) -> None:
    folder = Path(repo.cache.local_cache_dir).resolve()
    if folder != project.root.resolve() / ".dvc/cache" or repo.config["cache"].get("shared"):
        raise NmtError("other projects may use that cache")


def _objects(used: dict[Any, Any]) -> set[str]:
    return {found.value for hashes in used.values() for found in hashes}


def _referenced(repo: Repo, git: Git) -> set[str]:
    """Every object that the workspace, git's index, a commit, a stash or an experiment names."""
    staged = git.ask("commit-tree", "--no-gpg-sign", "-m", "The index", git.ask("write-tree"))
    # The reflog has the older stashes, and the parents of a stash have its untracked files.
    commits = git.ask("rev-list", "--all", "--reflog", staged).split()
    return _objects(repo.used_objs(revs=commits, force=True, skip_failed=False))
