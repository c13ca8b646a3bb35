"""Where things lie in a project, relative to its root. dvc.yaml names the same paths."""

from pathlib import Path

PARAMS = Path("params.yaml")

WORK = Path(".nmt")  # neither in git nor in DVC
STAMPS = WORK / "stamps"
RUNS = WORK / "runs"

RAW = Path("data/raw")
CLEAN = Path("data/clean")
SHUFFLED = Path("data/shuffled")
TOKENIZED = Path("data/tokenized")

CHECKPOINTS = Path("models/checkpoints")
SELECTED = Path("models/selected")

REPORTS = Path("reports")
TRAIN_LOG = REPORTS / "train.log"
TENSORBOARD = REPORTS / "tensorboard"
CURVES = REPORTS / "curves"
SELECTION = REPORTS / "selection.json"
EVALUATION = REPORTS / "evaluation"
SCALE = REPORTS / "scale"
METRICS = REPORTS / "metrics.json"
SUMMARY = REPORTS / "summary.txt"
