"""Retraining under a real Prefect server, on a real schedule."""

import json
import shutil
import tomllib
from urllib.parse import urlsplit

import pytest
from prefect_api import ask
from projects import ANIMALS, NEW_WORDS, Project, good_pairs, pairs_of, wait_for

from nmt.flows.server import answers

PROMOTION_KILLER = """
import os, sys
def kill(event, arguments):
    if event == "os.symlink" and ".production" in str(arguments[1]) and os.path.exists("kill"):
        os.remove("kill")
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
"""


def versions(project):
    return json.loads(project.run("nmt", "models", "--json"))


def runs(project, *types):
    return ask(project, "flow_runs", flow_runs={"state": {"type": {"any_": types}}}, sort="START_TIME_DESC")


def retrain(project, fails=False):
    output = project.run("prefect", "deployment", "run", "nmt/retrain", "--watch", "--watch-interval", "1", fails=fails)
    return next(run["state"] for run in runs(project, "COMPLETED", "FAILED", "CRASHED") if run["id"] in output)


def translate(project, text, flags=""):
    said = project.run("sh", "-c", f"echo {text} | nmt translate {flags} > ../translation")
    (translation,) = project.text("../translation").splitlines()
    return said.split("versions/")[1].split()[0], translation


@pytest.mark.integration
def test_a_teams_months_of_retraining(project, site, tmp_path):
    project.set({"retrain": {"cron": "* * * * *", "timezone": "Europe/Berlin", "start": "production", "margin": 5}})
    project.set({"retrain.webhook": site.url, "retrain.warm_steps_share": 0.75, "cluster.workers": 1})
    (tmp_path / "sitecustomize.py").write_text(PROMOTION_KILLER)
    branch, killer = project.run("git", "log", "--format=%H"), {"PYTHONPATH": str(tmp_path)}
    with project.serve(env=killer):
        wait_for(lambda: runs(project, "COMPLETED", "FAILED", "CRASHED"), 300)
        (first,) = runs(project, "COMPLETED", "FAILED", "CRASHED")
        assert (first["auto_scheduled"], first["state_name"]) == (True, "Promoted"), first["state"]["message"]
        assert retrain(project)["name"] == "Unchanged"
        (deployment,) = (each for each in ask(project, "deployments") if each["name"] == "retrain")
        (schedule,) = deployment["schedules"]
        assert schedule["schedule"]["timezone"] == "Europe/Berlin"
        project.run("prefect", "deployment", "schedule", "pause", "nmt/retrain", schedule["id"])
        wait_for(lambda: not runs(project, "RUNNING", "PENDING"))
        edits = project.run("git", "diff")

        project.write_pairs("corpus/good.tsv", good_pairs())
        (project.root / "kill").touch()
        assert retrain(project, fails=True)["type"] == "CRASHED"
        assert translate(project, "red dog sees two blue fish") == ("v1", "rot Hund zwei blau Fisch sieht")
        assert retrain(project)["name"] == "Unchanged"  # and it has finished the promotion
        assert translate(project, "red lamp sees door blue oven") == ("v2", "rot Lampe sieht Tür blau Ofen")
        assert translate(project, "red lamp sees door blue oven", "--int8") == ("v2", "rot Lampe sieht Tür blau Ofen")

        sources, targets = zip(*pairs_of([ANIMALS, NEW_WORDS] * 3, 1000, seed=2), strict=True)
        project.write_pairs("corpus/shifted.tsv", zip(sources[1:], targets, strict=False))
        refusal = retrain(project)
        assert (refusal["type"], refusal["name"]) == ("COMPLETED", "Refused")
        assert "looks misaligned" in refusal["message"]
        assert translate(project, "red")[0] == "v2"
        assert retrain(project)["name"] == "Unchanged"
    listed = versions(project)
    assert [(each["verdict"], each["started_from"]) for each in listed] == [
        ("promoted", None),
        ("promoted", "v1"),
        ("refused", "v2"),
    ]
    assert [each["name"] for each in listed[1]["gate"]] == ["new data", "old data", "all data"]
    assert listed[1]["speeds"]["int8"]["bleu"] == pytest.approx(listed[1]["speeds"]["float32"]["bleu"], abs=3)
    assert [each["event"] for each in site.heard] == ["promoted", "failed", "refused"]
    assert (project.run("git", "log", "--format=%H"), project.run("git", "diff")) == (branch, edits)

    project.run("nmt", "models", "rollback")
    assert translate(project, "red")[0] == "v1"
    assert "no earlier production model" in project.run("nmt", "models", "rollback", fails=True)
    project.run("nmt", "models", "promote", "v2")
    versions_outlive_clean_up_and_travel(project, tmp_path)


def versions_outlive_clean_up_and_travel(project, tmp_path):
    project.run("dvc", "gc", "-w", "--all-tags", "--all-experiments", "--force")
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.run("git", "commit", "-am", "Add a remote")
    project.run("git", "init", "--bare", "--initial-branch=main", tmp_path / "origin")
    project.run("git", "push", tmp_path / "origin", "main")
    project.run("nmt", "models", "push", tmp_path / "origin")
    project.run("git", "clone", tmp_path / "origin", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert translate(clone, "red lamp sees door blue oven") == ("v2", "rot Lampe sieht Tür blau Ofen")
    assert versions(clone) == versions(project)
    clone.run("nmt", "models", "restore", "v1", tmp_path / "v1")
    restored = Project(tmp_path / "v1")
    assert restored.text("data/clean/train.de") == project.text("data/clean/train.de") != ""
    weights = [
        folder / "weights.safetensors"
        for folder in (restored.root / "models/selected", project.root / "models/versions/v1")
    ]
    assert weights[0].read_bytes() == weights[1].read_bytes()
    assert "cron: '* * * * *'" in restored.text("params.yaml")


@pytest.mark.integration
def test_unattended_it_retries_resumes_and_keeps_the_disk_bounded(project, site, tmp_path):
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    site.corpus, site.outages = (project.root / "corpus/toy.tsv").read_bytes(), 6
    project.set({"data.train": f"{site.url}/toy.tsv", "cluster.workers": 1, "train.seed": 2})
    project.set({"retrain": {"retry_seconds": [0], "keep_versions": 1, "webhook": site.url, "floor": 50}})
    log = ".nmt/workspaces/retrain/project/reports/train.log"
    with project.serve() as server:
        project.run("prefect", "deployment", "run", "nmt/retrain")
        wait_for(lambda: "step 50: dev" in project.text(log))
        for process in (project.processes(" repro")[0].parent(), server):
            process.kill()
        wait_for(lambda: not project.processes(), 90)
    with project.serve():
        wait_for(lambda: runs(project, "CRASHED"))
        assert retrain(project)["name"] == "Promoted"
        assert ask(project, "logs", logs={"text": {"query": '"Resuming from step"'}})

        project.set({"train.max_steps": 2})
        assert retrain(project)["name"] == "Refused"
        cached = set((project.root / ".dvc/cache/files").rglob("*"))
        site.corpus += "".join(f"{source}\t{target}\n" for source, target in good_pairs()).encode()
        assert retrain(project)["name"] == "Refused"
        assert [each["kept"] for each in versions(project)] == [True, False, True]
        assert versions(project)[2]["pairs"]["toy"] > versions(project)[1]["pairs"]["toy"]
        assert cached - set((project.root / ".dvc/cache/files").rglob("*"))
        assert "has expired" in project.run("nmt", "models", "promote", "v2", fails=True)
        project.run("dvc", "push", "--all-tags")
        shutil.rmtree(project.root / "models")
        shutil.rmtree(project.root / ".dvc/cache")
        project.run("nmt", "models", "promote", "v3")
        project.run("nmt", "models", "rollback")
        project.run("dvc", "pull", "models/selected")

        project.set({"train.max_step": 2})
        assert "Did you mean" in retrain(project, fails=True)["message"]
    assert [each["event"] for each in site.heard] == ["failed", "promoted", "refused", "refused", "failed"]


@pytest.mark.integration
def test_a_work_pool_runs_it_and_missed_runs_do_not_pile_up(project):
    project.set({"retrain.cron": "* * * * *"})
    api = tomllib.loads(project.text("prefect.toml"))["api"]["url"]
    with project.start("prefect", "server", "start", "--port", str(urlsplit(api).port)):
        wait_for(lambda: answers(api))
        assert "work-pool create" in project.run("nmt", "serve", "--work-pool", "pool", fails=True)
        project.run("prefect", "work-pool", "create", "--type", "process", "pool")
        project.run("nmt", "serve", "--work-pool", "pool")
        wait_for(lambda: sum(run["state_name"] == "Late" for run in runs(project, "SCHEDULED")) >= 2, 240)
        with project.start("prefect", "worker", "start", "--pool", "pool", "--limit", "1"):
            wait_for(lambda: "Promoted" in [run["state_name"] for run in runs(project, "COMPLETED")], 240)
        assert "Missed" in [run["state_name"] for run in runs(project, "CANCELLED")]


@pytest.mark.integration
def test_a_second_project_on_one_server_needs_a_prefix_and_leaves_the_firsts_schedule(project, tmp_path):
    project.set({"retrain.cron": "0 3 * * 0"})
    second = project.copy(tmp_path / "second")
    second.set({"retrain.cron": None})
    (second.root / "prefect.toml").write_text(project.text("prefect.toml"))
    api = tomllib.loads(project.text("prefect.toml"))["api"]["url"]
    csrf = {"PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "true"}
    with project.start("prefect", "server", "start", "--port", str(urlsplit(api).port), env=csrf):
        wait_for(lambda: answers(api))
        project.run("prefect", "work-pool", "create", "--type", "process", "pool")
        for _ in range(2):
            project.run("nmt", "serve", "--work-pool", "pool")
        for options in (["--work-pool", "pool"], ["--no-server"]):
            assert f"belongs to the project in {project.root}" in second.run("nmt", "serve", *options, fails=True)
        assert "nmt/b-full" in second.run("nmt", "serve", "--work-pool", "pool", "--prefix", "b")
        assert "0 3 * * 0" in project.run("prefect", "deployment", "inspect", "nmt/retrain")
        assert "second" in project.run("prefect", "deployment", "inspect", "nmt/b-retrain")
