"""Where things lie in a project, relative to its root. dvc.yaml names the same paths."""

import os
from pathlib import Path

PARAMS = Path("params.yaml")

WORK = Path(".nmt")  # neither in git nor in DVC
STAMPS = WORK / "stamps"
RUNS = WORK / "runs"
DOWNLOADS = WORK / "downloads"
WORKSPACES = WORK / "workspaces"

RAW = Path("data/raw")
CLEAN = Path("data/clean")
SHUFFLED = Path("data/shuffled")
TOKENIZED = Path("data/tokenized")

CHECKPOINTS = Path("models/checkpoints")
SELECTED = Path("models/selected")
VERSIONS = Path("models/versions")
PRODUCTION = Path("models/production")
INT8 = "int8"  # inside a version's folder

REPORTS = Path("reports")
TRAIN_LOG = REPORTS / "train.log"
TENSORBOARD = REPORTS / "tensorboard"
CURVES = REPORTS / "curves"
SELECTION = REPORTS / "selection.json"
EVALUATION = REPORTS / "evaluation"
SCALE = REPORTS / "scale"
METRICS = REPORTS / "metrics.json"
SUMMARY = REPORTS / "summary.txt"
TIMING = REPORTS / "timing"
USAGE = REPORTS / "usage.json"
FACTS = REPORTS / "report.json"
PAGE = REPORTS / "report.html"
SWEEP = REPORTS / "sweep"

PROJECT = "NMT_PROJECT"


def users_path(given: str) -> Path:
    """A path from params.yaml. A stage in a private workspace is told which project that is relative to."""
    return Path(os.environ.get(PROJECT, ""), os.path.expanduser(given))  # noqa: PTH111  (it never raises)
