import shutil
from pathlib import Path

import pytest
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
    project = Project.toy(tmp_path_factory.mktemp("trained") / "project")
    project.first_output = project.run("dvc", "repro")
    project.run("git", "add", "-A")
    project.run("git", "commit", "-m", "Train")
    return project


@pytest.fixture
def project(trained, tmp_path):
    return Project(shutil.copytree(trained.root, tmp_path / "project"))


@pytest.fixture
def untrained(project):
    """Its data is tokenized."""
    project.forget_training()
    return project
