"""Corrections follow a direction to its new name."""

import pytest

from nmt.engine.memory.ledgers import Ledger
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.renaming import follow_renaming
from nmt.system.errors import NmtError


@pytest.fixture
def renamed(save, tmp_path):
    def renamed(old, *names):
        listed = ", ".join(f"{name}: {{}}" for name in names)
        save("params.yaml", f"version: 2\ndirections: {{{listed}}}\ndata: {{source_lang: en, seed: 1, train: corpus}}")
        for name in (old, *names):
            (tmp_path / name).mkdir(exist_ok=True)
        if not (tmp_path / old / "corrections.tsv").exists():
            Ledger(tmp_path / old / "corrections.tsv").put([("Save", "Garder"), ("Open", "Ouvrir")])
        return follow_renaming(Project(tmp_path), Project(tmp_path).all_params())

    return renamed


def values(path):
    return {each.key: each.value for each in Ledger(path).read().values()}


def test_they_are_taken_over_once_and_later_changes_stay(renamed, tmp_path):
    new = tmp_path / "en-fr-FR/corrections.tsv"
    assert "took over 2 corrections" in renamed("en-fr", "en-de", "en-fr-FR")[0]
    Ledger(new).put([("Open", "")])
    assert renamed("en-fr", "en-de", "en-fr-FR") == []
    assert values(new) == {"Save": "Garder", "Open": ""}
    assert values(tmp_path / "en-de/corrections.tsv") == {}
    renamed("en-fr-FR", "en-de", "en-fr")
    assert values(tmp_path / "en-fr/corrections.tsv") == {"Save": "Garder", "Open": ""}


def test_another_region_is_told_and_gets_none(renamed, tmp_path):
    assert "which no direction uses" in renamed("en-fr-CA", "en-fr-FR")[0]
    assert values(tmp_path / "en-fr-FR/corrections.tsv") == {}


def test_two_heirs_stop_the_run(renamed):
    with pytest.raises(NmtError, match="could be en-fr-FR or en-fr-CA"):
        renamed("en-fr", "en-fr-FR", "en-fr-CA")
