"""The promises of the package: its Python interface, its light distribution and its commands' help."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import requests
from projects import Project
from servers import api

import nmt
from nmt.command import COMMANDS, main
from nmt.pipeline.cluster import horovod_build
from nmt.pipeline.project.params.reference import reference

CHECKOUT = Path(__file__).parents[1]
HEAVY = {"tensorflow", "horovod", "prefect", "dvc"}


def loaded_by(code, cwd):
    output = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], cwd=cwd, text=True
    )
    return set(output.split())


def test_translating_and_help_load_nothing_heavy(trained):
    assert not HEAVY & loaded_by("import nmt; nmt.Translator('models/selected').translate(['dog'])", trained.root)
    assert not {*HEAVY, "numpy", "pydantic"} & loaded_by("import nmt.command; nmt.command.build_parser()", trained.root)


def test_the_documented_python_works(trained, monkeypatch):
    monkeypatch.chdir(trained.root)
    sources, references = zip(*nmt.read_corpus(Path("corpus/toy.tsv"), source_lang="en", target_lang="de"), strict=True)
    hypotheses = nmt.Translator("models/selected", beam_size=2).translate(sources[:50])
    scores = nmt.score(hypotheses, [references[:50]], "de")
    assert isinstance(scores, nmt.Scores)
    assert (len(sources), scores.sentences) == (2000, 50)
    assert scores.bleu > 90
    with pytest.raises(TypeError, match="list of lists"):
        nmt.score(hypotheses, references[:50], "de")
    with pytest.raises(nmt.NmtError, match="Did you mean `columns`"):
        next(nmt.read_corpus("corpus/toy.tsv", source_lang="en", target_lang="de", colums=[2, 1]))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_commands_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"nmt {command}" in capsys.readouterr().out.partition("example")[2]


def test_pip_and_uv_build_horovod_alike():
    settings = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    uv = settings["tool"]["uv"]
    assert list(horovod_build.BUILD_TOOLS) == uv["extra-build-dependencies"]["horovod"][1:]
    assert settings["project"]["optional-dependencies"]["horovod"] == [horovod_build.REQUIREMENT]


def test_the_parameter_page_is_up_to_date():
    assert (CHECKOUT / "docs/parameters.md").read_text() == reference(), "run `make docs`"


def test_doctor_names_each_lack_with_its_fix(project):
    assert "ok     Horovod" in project.run("nmt", "doctor")
    project.set({"data.test": "absent.tsv"})
    output = project.run("nmt", "doctor", env={"CXX": "no-such-compiler"}, fails=True)
    assert all(hint in output for hint in ("apt-get install g++", "nmt serve", "absent.tsv does not exist"))


@pytest.mark.parametrize(("flag", "wanted"), [("--help", "with 95% intervals"), ("--version", nmt.__version__)])
def test_the_command_describes_itself(flag, wanted, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([flag])
    assert wanted in " ".join(capsys.readouterr().out.split())


def test_the_light_distribution_needs_nothing_that_the_full_one_lacks():
    full, light = (
        {re.sub(r"\[.*\]", "", each) for each in tomllib.loads(path.read_text())["project"]["dependencies"]}
        for path in (CHECKOUT / "pyproject.toml", CHECKOUT / "engine/pyproject.toml")
    )
    assert light < full


@pytest.mark.external
def test_the_light_distribution_is_small_and_translates_and_says_what_else_to_install(project, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    listed = "git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -cT -"
    Project(CHECKOUT).run("sh", "-c", f"{listed} | tar -xC {source}")
    Project(source).run("sh", "-c", "git init -q && git add -A && git commit -qm Source")
    project.run(sys.executable, "-m", "venv", tmp_path / "light")
    project.run(tmp_path / "light/bin/pip", "install", f"nmt-engine @ git+file://localhost{source}#subdirectory=engine")
    assert int(project.run("du", "-sb", tmp_path / "light").split()[0]) < 360e6
    light = {"PATH": f"{tmp_path}/light/bin:/usr/bin:/bin"}
    assert "rot Hund zwei" in project.run("sh", "-c", "echo red dog sees two blue fish | nmt translate", env=light)
    assert "Hund" in project.run(
        "python",
        "-c",
        "import nmt; print(nmt.Translator('models/selected').translate(['red dog sees two blue fish']))",
        env=light,
    )
    (project.root / "own.tsv").write_text("Good day\tGuten Tag\nGood night\tGute Nacht\n")
    (project.root / "en.json").write_text('{"a": "Good day", "b": "red dog"}')
    (project.root / "translate.yaml").write_text(
        "{source_lang: en, target_langs: [de], model: ., files: ['{lang}.json']}"
    )
    for command, wanted in {
        "echo Good day | nmt translate --memory own.tsv --glossary own.tsv": "Guten Tag",
        "nmt translate en.json --output out --memory own.tsv && cat out/*": "Guten Tag",
        "nmt analyse": "edit rate",
        "nmt sync && cat de.json": "Hund",
        "nmt score own.tsv own.tsv --target-lang de": "100.0",
    }.items():
        assert wanted in project.run("sh", "-c", command, env=light)
    with api(project, env=light) as server:
        assert (
            "Hund"
            in requests.post(f"{server.url}/translate", json={"q": "red dog", "source": "en", "target": "de"}).text
        )
    for command in (["serve"], ["stage", "train"], ["init", tmp_path / "new"]):
        assert 'pip install "nmt @' in project.run("nmt", *command, env=light, fails=True)
