"""The pipeline under a real Prefect server, started by `nmt serve`."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
import requests
from prefect_api import address_and_login, ask, logs, newest_run
from projects import Project, stages_run, wait_for
from strangers import needs_root, status_for_a_stranger

from nmt.pipeline.training.checkpoints import checkpoints_in
from nmt.pipeline.versions.graph import Graph
from nmt.tasks import NAMES

WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}
ENDLESS = {"train.max_steps": 100_000, "train.checkpoint_every": 100_000, "train.seed": 2}


RUN = "prefect", "deployment", "run", "nmt/full", "--watch", "--watch-interval", "1"


@pytest.fixture(scope="module")
def served(trained, tmp_path_factory):
    project = trained.copy(tmp_path_factory.mktemp("served") / "project")
    with project.serve() as project.server:
        yield project


def start_training(project):
    project.set(ENDLESS)
    project.run("prefect", "deployment", "run", "nmt/full")
    wait_for(lambda: "Rank 0 on" in logs(project))  # while the stage runs, so logs are live
    assert len(project.processes("nmt.pipeline.training.rank")) == 2


def test_a_run_has_a_task_for_each_stage_and_shares_the_cache_of_dvc_repro(served):
    served.run(*RUN, "--param", 'set={"train.max_steps": 20}')
    assert "max_steps: 20 " in served.text("params.yaml")
    assert served.json("reports/metrics.json")["train"]["steps"] == 20
    wait_for(lambda: [task["state_type"] for task in ask(served, "task_runs")] == ["COMPLETED"] * (len(NAMES) + 1))
    tasks = sorted(ask(served, "task_runs"), key=lambda task: task["start_time"])
    assert [task["name"] for task in tasks] == ["check", *NAMES]
    assert [task["state_name"] for task in tasks] == ["Completed", *["Skipped"] * 5, *["Completed"] * 5]
    assert stages_run(logs(served)) == ["check", "train", "select", "evaluate", "student", "report"]
    artifacts = {each["key"]: each["data"] for each in ask(served, "artifacts")}
    assert "Is it overfitting? | Too few points to tell." in artifacts["verdicts"]
    assert f"{served.json('reports/metrics.json')['test']['held-out']['bleu']:.2f} ±" in artifacts["scores"]
    assert stages_run(served.run("dvc", "repro")) == ["check"]


@pytest.mark.integration
def test_a_restored_stage_says_so_and_a_wrong_parameter_changes_nothing(served):
    served.set({"train.max_steps": 20})
    served.run("dvc", "repro")
    served.run(*RUN, "--param", 'set={"train.max_steps": 200}')
    own = {"id": {"any_": [newest_run(served)["id"]]}}
    wait_for(lambda: [task["state_name"] for task in ask(served, "task_runs", flow_runs=own)].count("Restored") == 5)
    before = served.text("params.yaml")
    served.run(*RUN, "--param", 'set={"decode.beam": 4}', fails=True)
    assert "Did you mean `beam_size`" in newest_run(served)["state"]["message"]
    assert served.text("params.yaml") == before


def test_everything_listens_on_loopback(served):
    sockets = [each for process in served.processes() for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_pages_of_other_sites_are_refused(served):
    api, login = address_and_login(served)

    def status(**headers):
        return requests.post(f"{api}/deployments/filter", headers=headers, auth=login, timeout=30).status_code

    own = api.removesuffix("/api")
    assert [status(), status(Origin=own), status(Origin=own.replace("127.0.0.1", "localhost"))] == [200] * 3
    assert [status(Origin="https://other.example"), status(Origin="null"), status(Origin="http://127.0.0.1:1")] == [
        403
    ] * 3
    assert status(Host="other.example", Origin="http://other.example") == 403
    assert "<html" in requests.get(own, timeout=30).text


@needs_root
def test_another_user_is_refused_and_the_owners_browser_is_not(served):
    api, browser = address_and_login(served)[0], {"Sec-Fetch-Site": "same-origin"}
    run = f"{api}/deployments/{ask(served, 'deployments')[0]['id']}/create_flow_run"
    assert [status_for_a_stranger(run, {}), status_for_a_stranger(run, {}, browser)] == [401, 401]
    assert status_for_a_stranger(f"{api}/events/out", None, WEBSOCKET | {"Origin": api.removesuffix("/api")}) == 403
    assert requests.post(f"{api}/flows/count", headers=browser, timeout=30).ok
    assert requests.post(f"{api}/flows/count", headers=browser | {"Via": "proxy"}, timeout=30).status_code == 401
    assert (served.root / ".env").stat().st_mode & 0o777 == 0o600
    assert ".env" not in served.run("git", "status", "--porcelain")


@pytest.mark.integration
def test_a_clone_cannot_run_the_original_and_gets_a_server_of_its_own(served, tmp_path):
    served.run("git", "clone", ".", tmp_path / "clone")
    clone, runs = Project(tmp_path / "clone"), len(ask(served, "flow_runs"))
    assert "another copy of the project" in clone.run("prefect", "deployment", "run", "nmt/full", fails=True)
    copy = Project(shutil.copytree(clone.root, tmp_path / "copy"))
    shutil.copy(served.root / ".env", copy.root)
    assert "another copy of the project" in copy.run("prefect", "deployment", "run", "nmt/full", fails=True)
    assert "lets this project in" in clone.run("nmt", "serve", "--no-server", fails=True)
    (clone.root / ".env").write_text("MINE=1\n")
    clone.set({"train.max_step": 1})
    clone.run("git", "stash")
    with clone.serve() as server:
        clone.run("git", "stash", "pop")
        clone.run("prefect", "deployment", "run", "nmt/full", "--watch", "--watch-interval", "1", fails=True)
        assert "Did you mean `max_steps`" in newest_run(clone)["state"]["message"]
        server.terminate()
        server.wait(60)
    assert (len(ask(served, "flow_runs")), clone.text(".env")) == (runs, "MINE=1\n")


def test_a_nested_dvc_yaml_is_part_of_the_order(project):
    (project.root / "mine").mkdir()
    (project.root / "mine/dvc.yaml").write_text("stages:\n  ship:\n    cmd: echo\n    deps: [../models/selected]\n")
    order = Graph.read(project.root).order()
    assert order.index("mine/dvc.yaml:ship") > order.index("select")


def test_a_second_server_is_refused(served):
    assert "Stop the other `nmt serve`" in served.run("nmt", "serve", fails=True)


def test_watch_fails_with_the_stage_and_its_message(served):
    served.set({"train.seed": -1, "decode.beam_size": 0})
    served.run("prefect", "deployment", "run", "nmt/full", "--watch", "--watch-interval", "1", fails=True)
    served.set({"train.seed": 1, "decode.beam_size": 5})
    assert re.search(r"train.seed.*\n.*decode.beam_size", newest_run(served)["state"]["message"])
    assert "Traceback" not in logs(served)


@pytest.mark.integration
def test_cancelling_leaves_no_process(served):
    idle = {process.pid for process in served.processes("flows.server")} | {served.server.pid}
    start_training(served)
    served.run("prefect", "flow-run", "cancel", newest_run(served)["id"])
    wait_for(lambda: newest_run(served)["state_type"] == "CANCELLED")
    wait_for(lambda: {process.pid for process in served.processes()} <= idle, 30)


@pytest.mark.integration
def test_ctrl_c_on_serve_leaves_no_process(project):
    with project.serve() as server:
        start_training(project)
        os.killpg(server.pid, signal.SIGINT)
        assert server.wait(90) == 0
        assert not project.processes()


@pytest.mark.integration
@pytest.mark.parametrize("stop", ["Ctrl-C", "SIGTERM"])
def test_serve_stays_until_a_slow_stage_has_saved(project, stop):
    with project.serve() as server:
        start_training(project)
        step = wait_for(project.logged_step)
        (rank := project.rank(0)).suspend()
        if stop == "Ctrl-C":
            os.killpg(server.pid, signal.SIGINT)
        else:
            server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        stayed = server.poll() is None
        rank.resume()
        assert stayed
        assert server.wait(90) == 0
        assert not project.processes()
    (run,) = project.root.glob(f".nmt/runs/*-{ENDLESS['train.max_steps']}-*")
    assert checkpoints_in(run)[-1].step >= step


@pytest.mark.integration
def test_killing_serve_leaves_no_process(project):
    with project.serve() as server:
        start_training(project)
        server.kill()
        wait_for(lambda: not project.processes(), 90)
