"""A password, a token or a webhook in params.yaml reaches nothing that nmt writes."""

import functools
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from projects import TOY_SETTINGS, Project


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != "Basic bWU6aHVudGVyMg==" or "token=hunter2" not in self.path:
            return self.send_error(401)
        return super().do_GET()


@pytest.mark.integration
def test_init_repro_a_sweep_retraining_and_a_push_keep_secrets_out(trained, tmp_path):
    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=trained.root / "corpus")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, project = f"127.0.0.1:{server.server_port}", Project(tmp_path / "project")
        project.root.mkdir()
        url = f"http://me:hunter2@{host}/toy.tsv?token=hunter2"
        assert "Warning" in project.run(
            "nmt", "init", ".", "--source-lang", "en", "--target-lang", "de", "--train", url
        )
        project.set(
            TOY_SETTINGS | {"train.max_steps": 2, "cluster.workers": 1, "retrain.webhook": f"http://{host}/hunter2"}
        )
        output = project.run("dvc", "repro")
        assert output.count("holds a password, a token or a webhook") == 2
        output += project.run("nmt", "sweep", "-S", "train.seed=2")
        with project.serve():
            output += project.run("prefect", "deployment", "run", "nmt/retrain", "--watch", "--watch-interval", "1")
        server.shutdown()
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.run("git", "init", "--bare", tmp_path / "origin")
    project.run("nmt", "models", "push", tmp_path / "origin")
    assert "hunter2" not in output + project.run("git", "log", "--all", "--patch")
    assert project.run("grep", "-rl", "hunter2", ".", tmp_path / "store").split() == ["./params.yaml"]
