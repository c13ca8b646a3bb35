"""The promises of the package: its Python interface, its import rules and its commands' help."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import nmt
from nmt.cli import COMMANDS, main
from nmt.params.reference import reference
from nmt.training import horovod_build

CHECKOUT = Path(__file__).parents[1]
HEAVY = {"tensorflow", "horovod", "prefect", "dvc"}


def imports():
    """Each module's path inside the package, with every name that it imports."""
    for folder, prefix in (("src/nmt", ""), ("flows", "flows/"), ("tasks", "tasks/")):
        for path in (CHECKOUT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    for alias in node.names:
                        yield f"{prefix}{path.relative_to(CHECKOUT / folder)}", f"{base}{alias.name}".split(".")


def test_imports_go_one_way():
    height = {"__main__.py": 3, "cli": 3, "flows": 2, "tasks": 1}
    users = {name: set() for name in HEAVY}
    for module, name in imports():
        if name[0] == "nmt":
            assert height.get(name[1], 0) <= height.get(module.split("/")[0], 0), (module, name)
        users.get(name[0], set()).add(module)
    layers = {name: {module.split("/")[0] for module in modules} for name, modules in users.items()}
    assert layers["tensorflow"] == {"model", "training"}
    assert layers["prefect"] | layers["dvc"] == {"flows", "tasks"}
    assert users["horovod"] == {"training/collective.py"}


def loaded_by(code, cwd):
    output = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], cwd=cwd, text=True
    )
    return set(output.split())


def test_translating_and_help_load_nothing_heavy(trained):
    assert not HEAVY & loaded_by("import nmt; nmt.Translator('models/selected').translate(['dog'])", trained.root)
    assert not {*HEAVY, "numpy", "pydantic"} & loaded_by("import nmt.cli; nmt.cli.build_parser()", trained.root)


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


@pytest.mark.parametrize("command", [module.__name__.rpartition(".")[2].replace("_", "-") for module in COMMANDS])
def test_every_commands_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"nmt {command}" in capsys.readouterr().out.partition("example")[2]


def test_pip_and_uv_build_horovod_alike():
    settings = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    uv = settings["tool"]["uv"]
    assert uv["extra-build-variables"]["horovod"] == horovod_build.SETTINGS | {"MAKEFLAGS": "-j2"}
    assert list(horovod_build.BUILD_TOOLS) == uv["extra-build-dependencies"]["horovod"][1:]
    assert settings["project"]["optional-dependencies"]["horovod"] == [horovod_build.REQUIREMENT]


def test_the_parameter_page_is_up_to_date():
    assert (CHECKOUT / "docs/parameters.md").read_text() == reference(), "run `make docs`"


def test_doctor_names_each_lack_with_its_cure(project):
    assert "ok     Horovod" in project.run("nmt", "doctor")
    project.set({"data.test": "absent.tsv"})
    output = project.run("nmt", "doctor", env={"CXX": "no-such-compiler"}, fails=True)
    assert all(cure in output for cure in ("apt-get install g++", "nmt serve", "absent.tsv does not exist"))


@pytest.mark.parametrize(("flag", "wanted"), [("--help", "with 95% intervals"), ("--version", nmt.__version__)])
def test_the_command_describes_itself(flag, wanted, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([flag])
    assert wanted in " ".join(capsys.readouterr().out.split())
