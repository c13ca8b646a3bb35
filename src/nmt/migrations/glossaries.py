"""Clients' glossaries of format 1, which lay in .nmt/glossaries, a JSON file each."""

from nmt.engine.memory.ledgers import Ledger
from nmt.engine.projects.layout import Layout
from nmt.engine.server.glossaries import StoredGlossary


def migrate_glossaries(project: Layout) -> int:
    """Move them into the project's ledger. Returns their number."""
    paths, ledger = sorted(project.work.glob("glossaries/*.json")), Ledger(project.client_glossaries)
    stored = [each for each in map(StoredGlossary.load, paths) if each.glossary_id not in ledger.read()]
    if stored:
        ledger.put((each.glossary_id, each.model_dump_json()) for each in stored)
    for path in paths:
        path.unlink()
    return len(stored)
