"""Inputs that were once misread: each folder of ../shared/cases has a command and its right output."""

import subprocess
from pathlib import Path

import pytest
from projects import ENVIRONMENT

CASES = sorted((Path(__file__).resolve().parents[2] / "shared/cases").glob("*/cmd"))


@pytest.mark.skipif(not CASES, reason="needs the inputs in ../shared/cases")
@pytest.mark.parametrize("name", [case.parent.name for case in CASES] or ["absent"])
def test_a_case_gives_its_expected_output(name):
    folder = CASES[0].parents[1] / name
    done = subprocess.run(["bash", "cmd"], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.stdout == (folder / "expected.txt").read_text(), done.stderr
