"""The tutorial's commands, as they stand in the manual."""

import re
from pathlib import Path

import pytest
from projects import Project, toy_pairs


@pytest.mark.integration
def test_the_tutorial_goes_from_a_memory_to_a_translated_app(tmp_path):
    units = "".join(
        f'<tu><tuv xml:lang="en-US"><seg>{source}</seg></tuv><tuv xml:lang="de-DE"><seg>{target}</seg></tuv></tu>'
        for source, target in [*toy_pairs(1500), ("Click Save to keep %s files.", "Mit Speichern bleiben %s Dateien.")]
    )
    (tmp_path / "memory.tmx").write_text(f'<tmx version="1.4"><header srclang="en-US"/><body>{units}</body></tmx>')
    commands = "".join(
        re.findall(r"```sh\n(.*?)```", (Path(__file__).parents[1] / "docs/tutorial.md").read_text(), re.S)
    )
    output = Project(tmp_path).run("sh", "-ec", commands.replace("--minutes 30", "-S train.max_steps=200"))
    project = Project(tmp_path / "mine")
    assert project.json("reports/metrics.json")["test"]["held-out"]["bleu"] > 50
    assert "Mit Speichern bleiben %d Dateien." in re.sub("</?b>", "", output)
    assert re.search("<b>.+</b>", output)
    assert project.text("../app/help/de/start.md").startswith("# ")
    assert project.json("../app/de.json")["open"] == "Datei öffnen"
    assert ("Beenden" in project.text("../app/translate.lock"), "Beenden" in project.text("../app/de.json")) == (
        True,
        False,
    )
    assert project.json("data/raw/manifest.json")["corpora"][0]["pairs"] == 2
    assert (project.root / "models/production").resolve().name == "v1"
