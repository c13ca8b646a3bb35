"""`python tests/stored/make.py COMMIT` stores the small project that this commit's code makes from the toy corpus.

Run it for a release that raises the version of a format. tests/test_stored.py opens every archive here.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from projects import ENVIRONMENT, TOY_SETTINGS, Project, toy_pairs  # noqa: E402

SMALL = {
    "clean.held_out.gate": 0.05,
    "subwords.vocab_size": 350,
    "model.width": 16,
    "model.heads": 2,
    "model.feed_forward": 32,
    "model.dropout": 0.0,
    "model.word_dropout": 0.0,
    "train.max_steps": 400,
    "train.checkpoint_every": 400,
    "train.schedule": "inverse-sqrt",
    "train.precision": "float32",
    "cluster.workers": 1,
}

with tempfile.TemporaryDirectory() as scratch:
    commit, code, folder = sys.argv[1], Path(scratch, "code"), Path(scratch, "stored")
    subprocess.run(["git", "clone", "--quiet", HERE.parents[1], code], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=code, check=True)
    ENVIRONMENT["PYTHONPATH"] = str(code / "src")
    project = Project(folder / "project")
    project.root.mkdir(parents=True)
    project.write_pairs("toy.tsv", toy_pairs(600))
    project.run("nmt", "init", ".", "--source-lang", "en", "--target-lang", "de", "--train", "toy.tsv")
    project.set({key: value for key, value in TOY_SETTINGS.items() if key != "engine"} | SMALL)
    project.run("dvc", "repro")
    with project.serve() as server:
        project.run("prefect", "deployment", "run", "nmt/retrain", "--watch", "--watch-interval", "1")
        server.terminate()
        server.wait()
    project.run("sh", "-c", "git add -A && git commit -m Train && git gc --quiet && nmt models --json > ../models.json")
    (folder / "probe.en").write_text("".join(f"{source}\n" for source, _ in toy_pairs(20, seed=7)))
    project.run("sh", "-c", "nmt translate < ../probe.en > ../production.de")
    for name in (".nmt/prefect", ".nmt/runs", ".nmt/workspaces", ".dvc/tmp", ".git/hooks", ".git/logs"):
        shutil.rmtree(project.root / name, ignore_errors=True)
    subprocess.run(
        ["tar", "-cJf", HERE / f"{commit}.tar.xz", "--sort=name", "--numeric-owner", "."], cwd=folder, check=True
    )
