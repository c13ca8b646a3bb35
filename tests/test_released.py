"""What the first release stored opens whole, and what was written against it keeps working."""

import inspect
import json
import shlex

import pytest
from projects import Project, stages_run

import nmt
from nmt.command import build_parser
from nmt.engine.memory.ledgers import Ledger


def assert_translates_as_recorded(project, name, *flags):
    """The engine now tries a stuttering line again, and one more line may differ by rounding."""
    output = project.run("sh", "-c", f"nmt translate {' '.join(flags)} < ../probe.en 2>/dev/null")
    lines = zip(project.text(f"../{name}.de").splitlines(), output.splitlines(), strict=True)
    changed = [(old, new) for old, new in lines if old != new and old != "Ich habe ein Beeeeeee."]
    assert len(changed) <= 1, changed


def test_its_models_translate_and_its_versions_list_restore_and_switch(released, tmp_path):
    assert_translates_as_recorded(released, "selected", "--model", "models/selected")
    assert_translates_as_recorded(released, "production")
    assert json.loads(released.run("nmt", "models", "--json")) == released.json("../models.json")
    released.run("nmt", "models", "restore", "v2", tmp_path / "v2")
    released.run("nmt", "models", "promote", "v2")
    assert (
        released.text("models/production/nmt.json") == Project(tmp_path / "v2").text("models/selected/nmt.json") != ""
    )
    released.run("nmt", "models", "rollback")
    assert_translates_as_recorded(released, "production")
    assert "Tom" in released.run("sh", "-c", "echo Tom is here. | nmt translate --int8")


@pytest.mark.integration
def test_it_trains_nothing_again_before_or_after_an_upgrade_and_more_steps_resume(released):
    weights = (released.root / "models/selected/weights.safetensors").read_bytes()
    own = "  mine:\n    # my comment\n    cmd: echo hello\n    deps: [models/selected]\n"
    (released.root / "dvc.yaml").write_text(released.text("dvc.yaml").replace("plots:", f"{own}plots:"))
    assert "train" not in stages_run(released.run("dvc", "repro"))
    assert "params.yaml: is of version 3" in released.run("nmt", "upgrade")
    assert own in released.text("dvc.yaml")
    assert "up to date" in released.run("nmt", "upgrade")
    assert "train" not in stages_run(released.run("dvc", "repro"))
    assert (released.root / "models/selected/weights.safetensors").read_bytes() == weights
    released.set({"train.max_steps": 310})
    assert "Resuming from step 300" in released.run("dvc", "repro", "train")


@pytest.mark.integration
def test_the_second_releases_project_keeps_its_memory_its_correction_and_its_training(release, tmp_path):
    project = release("b944293")
    weights = (project.root / "models/selected/weights.safetensors").read_bytes()
    source, target = project.text("memory.tsv").partition("\n")[0].split("\t")[:2]
    assert_translates_as_recorded(project, "selected", "--model", "models/selected")
    assert_translates_as_recorded(project, "production")
    assert json.loads(project.run("nmt", "models", "--json")) == project.json("../models.json")
    assert "dated 1 correction" in project.run("nmt", "upgrade")
    output = project.run("dvc", "repro")
    assert "train" not in stages_run(output)
    assert (project.root / "models/selected/weights.safetensors").read_bytes() == weights
    assert "  - {files: memory.tsv, trust: approved}" in output
    project.set({"data.train.0.trust": "approved"})
    assert "train" not in stages_run(project.run("dvc", "repro"))
    assert not (project.root / "models/selected/memory.parquet").exists()
    project.run("nmt", "models", "promote", "v2")
    for folder in ("selected", "versions/v1", "production"):
        (result,) = nmt.Translator(project.root / "models" / folder, int8=True).translate_detailed([source])
        assert (result.text, result.origin) == (target, "memory")
    assert "Polieren Sie die Zahnräder!" in project.run("sh", "-c", "echo Polish the gears. | nmt translate")
    Ledger(project.root / "corrections.tsv").put([("Polish the gears.", "")])
    for flags in ("", "--model models/production"):
        assert "Zahnräder" not in project.run("sh", "-c", f"echo Polish the gears. | nmt translate {flags}")
    project.run("nmt", "models", "export", tmp_path / "export")
    assert not list((tmp_path / "export").rglob("memory.parquet"))


@pytest.mark.integration
def test_the_third_releases_project_trains_nothing_again_though_its_corpus_leaves_the_memory(release):
    project = release("9f404ac")
    weights = (project.root / "models/selected/weights.safetensors").read_bytes()
    source, target = project.text("memory.tsv").partition("\n")[0].split("\t")[:2]
    assert_translates_as_recorded(project, "selected", "--model", "models/selected")
    assert json.loads(project.run("nmt", "models", "--json")) == project.json("../models.json")
    output = project.run("dvc", "repro")
    assert "train" not in stages_run(output)
    assert "  - {files: memory.tsv, trust: approved}" in output
    assert (project.root / "models/selected/weights.safetensors").read_bytes() == weights
    for folder, is_served in (("selected", False), ("production", True)):
        (result,) = nmt.Translator(project.root / "models" / folder).translate_detailed([source])
        assert ((result.text, result.origin) == (target, "memory")) is is_served
    project.set({"subwords.vocab_size": 590})
    assert "Learning 590 subwords" in project.run("dvc", "repro", "tokenize")


def test_the_versions_of_an_earlier_release_outlive_dvc_gc(release, tmp_path):
    project = release("b944293")
    project.run("git", "init", "--bare", tmp_path / "origin")
    project.run("git", "remote", "add", "origin", tmp_path / "origin")
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.run("sh", "-ec", "nmt models promote v2; dvc gc -w -f; nmt models rollback; nmt models push")
    project.run("nmt", "models", "restore", "v1", tmp_path / "v1")
    assert Project(tmp_path / "v1").text("models/selected/nmt.json") == project.text("models/production/nmt.json") != ""


@pytest.mark.parametrize(
    "command",
    [
        "init d --preset wmt14-big --source-lang en --target-lang de --train a b --train c --dev d --test e",
        "translate --model m --int8 --beam 2 --device cpu --encoding cp1252",
        "translate --mod m --beam 2 --dev cuda --enc cp1252",
        "score h r r --target-lang de --tokenize none --encoding cp1252 --json",
        "pairs a b --source-lang en --target-lang de --normalize --members x y --format csv --encoding e --delimiter , "
        "--no-quoted --header --columns 1 2 --skip-bad-rows --sheet s --translator t --sacrebleu n",
        "report",
        "sweep -S a=1 --set-param b=2",
        "serve --no-server --work-pool p",
        "models --json",
        "models list --json",
        "models show v1 --json",
        "models push origin",
        "scale --workers 1,2 --models tiny --strategy parameter-server --batch-tokens 9 --steps 2",
        "doctor",
        "install-horovod",
        *(
            f"stage {name}"
            for name in ("check", "download", "clean", "shuffle", "tokenize", "train", "select", "evaluate", "report")
        ),
    ],
)
def test_its_commands_and_flags_are_accepted(command):
    words = shlex.split(command)
    assert build_parser(words[0]).parse_args(words).run.__module__.endswith(words[0].replace("-", "_"))


def test_its_python_names_keep_their_signatures(released):
    inspect.signature(nmt.Translator).bind(folder="m", device="cpu", beam_size=1)
    translator = nmt.Translator(released.root / "models/selected", device="cpu", beam_size=1)
    assert translator.translate(lines=iter(["", "Tom is here."]))[0] == ""
    pairs = nmt.read_corpus(
        released.root / "memory.tsv", source_lang="en", target_lang="de", format="tsv", columns=[2, 1]
    )
    assert next(pairs) == tuple(released.text("memory.tsv").partition("\n")[0].split("\t")[1::-1])
    scores = nmt.score(hypotheses=["a b c d"], references=[["a b c d"]], target_lang="de", tokenize="none")
    assert scores == nmt.Scores(scores.bleu, 0, scores.bleu_signature, 100, 0, scores.chrf_signature, 1)
    assert issubclass(nmt.NmtError, Exception)
