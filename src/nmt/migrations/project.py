"""Migrating what an older release left in a project. Everything else is migrated as it is read."""

from nmt.engine.memory.ledgers import Ledger
from nmt.migrations.glossaries import migrate_glossaries
from nmt.migrations.params import migrate_sections, migrated
from nmt.pipeline.project.creation import LISTS, TEMPLATE
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import dumped, load_yaml
from nmt.system.secrets import redact_all
from nmt.system.storage import add_lines, remove, write_text
from nmt.system.units import counted


def upgrade(project: Project) -> list[str]:
    """Returns a line for each change."""
    directions, document, changes = project.all_params(), load_yaml(project.params_file), []
    params = next(iter(directions.values()))
    if (version := document.get("version", 1)) < params.version:
        _migrate_lock(project, version)
        write_text(project.params_file, dumped(migrated(document)))
        changes.append(f"params.yaml: is of version {params.version} now, with the settings that it had")
    for own, params in directions.items():
        if own.corrections.parent.is_dir() and (count := Ledger(own.corrections, params.data.languages).adopt()):
            changes.append(f"{own.corrections}: dated {counted(count, 'correction')}, so that none can be lost")
    if migrate_glossaries(project):
        changes.append(f"{project.client_glossaries}: took over the glossaries of {project.work}")
    for folder in project.versions.glob("*/int8"):
        remove(folder)
        changes.append(f"{folder}: removed, since --int8 needs no copy")
    for name in LISTS:
        wanted = [line for line in (TEMPLATE / name[1:]).read_text().splitlines() if not line.startswith("#")]
        if missing := add_lines(project.root / name, wanted):
            changes.append(f"{name}: added {', '.join(missing)}")
    return changes


def _migrate_lock(project: Project, version: int) -> None:
    """DVC compares params.yaml with the values in dvc.lock, so training is up to date only if both change alike."""
    if project.lock_file.exists():
        lock = load_yaml(project.lock_file)
        migrate_sections(lock["stages"].get("train", {}).get("params", {}).get("params.yaml", {}), version)
        write_text(project.lock_file, redact_all(dumped(lock)))
