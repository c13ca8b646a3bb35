"""Inputs that were once misread: each folder of ../shared/*cases has a command and its right output."""

import shutil
import subprocess
from pathlib import Path

import pytest
from projects import ENVIRONMENT

SHARED = Path(__file__).resolve().parents[2] / "shared"


def cases(folder):
    found = [pytest.param(each.parent, id=each.parent.name) for each in sorted((SHARED / folder).glob("*/cmd"))]
    return found or [pytest.param(None, marks=pytest.mark.skip(f"needs the inputs in ../shared/{folder}"))]


def check(folder, **variables):
    done = subprocess.run(["bash", "cmd"], cwd=folder, env=ENVIRONMENT | variables, capture_output=True, text=True)
    assert done.stdout == (folder / "expected.txt").read_text(), done.stderr


@pytest.mark.parametrize("folder", cases("cases"))
def test_a_case_gives_its_expected_output(folder):
    check(folder)


@pytest.mark.parametrize("folder", cases("engine-cases"))
def test_a_case_of_the_engine_gives_its_expected_output(folder, trained):
    check(folder, MODEL=str(trained.root / "models/selected"))


@pytest.mark.parametrize("folder", cases("sync-cases"))
@pytest.mark.integration
def test_a_case_of_sync_gives_its_expected_output(folder, trained_polyglot, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "app", copy_function=shutil.copyfile)
    subprocess.run(["chmod", "-R", "u+w", copy], check=True)
    check(copy, MODEL=str(trained_polyglot.root), XDG_CACHE_HOME=str(tmp_path / "cache"))
