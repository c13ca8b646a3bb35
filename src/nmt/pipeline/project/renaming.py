"""Corrections follow a direction that gets another name or another folder, as en-fr does when it becomes en-fr-FR."""

from collections.abc import Iterator
from contextlib import suppress

from nmt.engine.memory.ledgers import Ledger
from nmt.engine.model.card import ModelCard
from nmt.engine.projects.names import DIRECTION, languages_of
from nmt.engine.text.languages import Match, base, match
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.units import counted


def follow_renaming(project: Project, directions: dict[Project, Params]) -> list[str]:
    """Returns a line for each change. The old file stays as it is."""
    changes = []
    for old, languages in _left_behind(project, directions):
        entries = list(Ledger(old.corrections, languages).peek().values())
        if not (count := sum(bool(each.value) for each in entries)):
            continue
        has = f"{old.corrections} has {counted(count, 'correction')} for {' → '.join(languages)}"
        related = {
            own: min(map(match, languages, params.data.languages))
            for own, params in directions.items()
            if list(map(base, languages)) == list(map(base, params.data.languages))
        }
        heirs = [own for own, fit in related.items() if fit == max(related.values()) >= Match.CLOSE]
        if len(heirs) > 1:
            raise NmtError(
                f"{has}, which could be {' or '.join(each.direction for each in heirs)} now. Add its lines to the "
                "corrections.tsv of each that should have them, and then delete it."
            )
        if heirs and (taken := Ledger(heirs[0].corrections, languages).take_over(entries)):
            changes.append(f"{heirs[0].corrections}: took over {counted(taken, 'correction')} from {old.corrections}")
        elif related and not heirs:
            changes.append(
                f"Note: {has}, which no direction uses. Add its lines to one's corrections.tsv, or delete it."
            )
    return changes


def _left_behind(project: Project, directions: dict[Project, Params]) -> Iterator[tuple[Project, tuple[str, str]]]:
    """The places that have a file of corrections and no direction, each with the languages that it had."""
    used = {own.folder for own in directions}
    for path in sorted(project.root.glob(f"*-*/{project.corrections.name}")):
        if (name := path.parent.name) not in used and DIRECTION.fullmatch(name):
            with suppress(ValueError):
                yield Project(project.root, folder=name), languages_of(name)
    if "" not in used and (root := Project(project.root)).corrections.exists() and root.selected.exists():
        text = ModelCard.of(root.selected).text
        yield root, (text.source_lang, text.target_lang)
