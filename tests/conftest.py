import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from projects import Project

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real corpora in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A project that has been through `dvc repro` on two ranks. Tests that change it take `project`."""
    folder = tmp_path_factory.getbasetemp()
    folder = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "trained"
    output = folder / "first-output.txt"
    with FileLock(folder.with_suffix(".lock")):  # the first worker of pytest-xdist trains it for all
        if not output.exists():
            shutil.rmtree(folder, ignore_errors=True)
            project = Project.toy(folder / "project")
            printed = project.run("dvc", "repro")
            project.run("git", "add", "-A")
            project.run("git", "commit", "-m", "Train")
            output.write_text(printed)
    project = Project(folder / "project")
    project.first_output = output.read_text()
    return project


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
