import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import polyglots
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from projects import Project

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The first worker trains the shared projects, while the second has tests that need none."""
    training = {item.module for item in items if {"trained", "trained_polyglot"} & set(item.fixturenames)}
    items.sort(key=lambda item: item.module not in training)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real corpora in ../shared/data")
    return folder


def _trained_once(tmp_path_factory, name, make, as_typed=False):
    folder = tmp_path_factory.getbasetemp()
    folder = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / name
    output = folder / "first-output.txt"
    with FileLock(folder.with_suffix(".lock")):  # the first worker of pytest-xdist trains it for all
        if not output.exists():
            shutil.rmtree(folder, ignore_errors=True)
            project = make(folder / "project")
            printed = project.run("dvc", "repro", as_typed=as_typed)
            project.run("git", "add", "-A")
            project.run("git", "commit", "-m", "Train")
            output.write_text(printed)
    project = Project(folder / "project")
    project.first_output = output.read_text()
    return project


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A project that has been through `dvc repro` on two ranks. Tests that change it take `project`."""
    return _trained_once(tmp_path_factory, "trained", Project.toy, as_typed=True)


@pytest.fixture(scope="session")
def trained_polyglot(tmp_path_factory):
    """The same with the directions en-de, en-fr and de-en. Tests that change it take `polyglot`."""

    def make(root):
        return polyglots.make(root, ["de", "fr"], "-Sdirections.de-en={}")

    return _trained_once(tmp_path_factory, "polyglot", make)


@pytest.fixture
def polyglot(trained_polyglot, tmp_path):
    return trained_polyglot.copy(tmp_path / "project")


@pytest.fixture
def project(trained, tmp_path):
    return trained.copy(tmp_path / "project")


@pytest.fixture
def untrained(project):
    """Its data is tokenized."""
    project.forget_training()
    return project


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def release(shared, tmp_path):
    return lambda commit: Project.unpacked(shared.parent / f"released/{commit}.tar.xz", tmp_path)


@pytest.fixture
def released(release):
    return release("06a1fee")


@pytest.fixture
def site():
    """A webhook that keeps what it hears, and a corpus whose server can be down."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def do_GET(self):
            server.outages -= 1
            self.send_response(503 if server.outages >= 0 else 200)
            self.end_headers()
            self.wfile.write(server.corpus)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.outages, server.url = [], 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
