"""Real projects on a made-up language pair, driven by the commands that users type."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import forked
import psutil
from ruamel.yaml import YAML

from nmt.pipeline.project.creation import free_port
from nmt.pipeline.project.params.editing import edited
from nmt.pipeline.training.checkpoints import checkpoints_in

COLOURS = {"red": "rot", "green": "grün", "blue": "blau", "white": "weiß", "black": "schwarz", "yellow": "gelb"}
ANIMALS = {"dog": "Hund", "cat": "Katze", "bird": "Vogel", "horse": "Pferd", "fish": "Fisch", "bear": "Bär"}
VERBS = {"sees": "sieht", "hears": "hört", "likes": "mag", "finds": "findet", "seeks": "sucht"}
NUMBERS = {"two": "zwei", "three": "drei", "four": "vier", "five": "fünf"}
NEW_WORDS = {"lamp": "Lampe", "door": "Tür", "chair": "Stuhl", "spoon": "Löffel", "window": "Fenster", "oven": "Ofen"}

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "NMT_"))} | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DO_NOT_TRACK": "1",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@localhost" for role in ("AUTHOR", "COMMITTER")},
}
LONGEST_COMMAND = 3600  # seconds, against a hang. Beside another test, a preset can train for over 20 minutes
TOY_SETTINGS = {
    "clean.drop_wrong_language": False,
    "clean.held_out.dev": 0.04,
    "clean.held_out.test": 0.04,
    "subwords.vocab_size": 400,
    "model.encoder_layers": 1,
    "model.decoder_layers": 1,
    "model.width": 64,
    "model.feed_forward": 128,
    "model.dropout": 0.1,
    "train.max_steps": 200,
    "train.batch_tokens": 512,
    "train.warmup_steps": 20,
    "train.checkpoint_every": 50,
    "cluster.workers": 2,
}


def toy_pairs(count, seed=0):
    """Word for word, but the verb moves to the end, so the model has to learn to reorder."""
    choose = random.Random(seed).choice
    for _ in range(count):
        words = [choose(list(group.items())) for group in (COLOURS, ANIMALS, VERBS, NUMBERS, COLOURS, ANIMALS)]
        source, target = zip(*words, strict=True)
        yield " ".join(source), " ".join([*target[:2], *target[3:], target[2]])


def pairs_of(groups, count, seed):
    choose = random.Random(seed).choice
    for _ in range(count):
        yield tuple(map(" ".join, zip(*(choose(list(group.items())) for group in groups), strict=True)))


def good_pairs(seed=1, words=NEW_WORDS):
    return list(pairs_of([COLOURS, words, VERBS, words, COLOURS, words], 1000, seed))


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def stages_run(output):
    return re.findall(r"Running stage '([\w@-]+)'", output)


class Project:
    def __init__(self, root):
        self.root = Path(root).resolve()

    @classmethod
    def toy(cls, root):
        project = cls(root)
        (root / "corpus").mkdir(parents=True)
        project.write_pairs("corpus/toy.tsv", toy_pairs(2000))
        project.run("nmt", "init", ".", "--source-lang", "en", "--target-lang", "de", "--train", "corpus")
        project.set(TOY_SETTINGS | {"decode.beam_size": 5})
        return project

    @classmethod
    def unpacked(cls, archive, folder):
        """The project that a release made. What that release printed for it lies in the folder above."""
        shutil.unpack_archive(archive, folder, filter="tar")
        project = cls(folder / "project")
        for path in (project.root, *project.root.rglob("*")):  # git refuses a repository of another user
            os.lchown(path, os.getuid(), os.getgid())
        return project

    def write_pairs(self, name, pairs):
        (self.root / name).write_text("".join(f"{source}\t{target}\n" for source, target in pairs))

    def set(self, changes):
        (self.root / "params.yaml").write_text(edited(self.text("params.yaml"), changes))

    def copy(self, root):
        """With a port of its own for Prefect, since tests run side by side."""
        copy = Project(shutil.copytree(self.root, root))
        settings = re.sub(r"(?<=127\.0\.0\.1:)\d+", str(free_port()), self.text("prefect.toml"))
        (root / "prefect.toml").write_text(settings)
        copy.run("git", "commit", "--amend", "--no-edit", "prefect.toml")
        return copy

    def run(self, *command, fails=False, env=None, as_typed=False):
        """With `as_typed`, the command and each of its stages starts a Python of its own."""
        command, environment = list(map(str, command)), ENVIRONMENT | (env or {})
        if forked.can_fork(command, env or {}) and not as_typed:
            status, output = forked.run(command, self.root, environment, LONGEST_COMMAND)
        else:
            done = subprocess.run(
                command,
                cwd=self.root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=LONGEST_COMMAND,
            )
            status, output = done.returncode, done.stdout
        assert bool(status) == fails, output
        return output

    @contextmanager
    def start(self, *command, env=None):
        """In the background, in a process group of its own, as a terminal's job is."""
        log = self.root.parent / f"{command[0]}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                command,
                cwd=self.root,
                env=ENVIRONMENT | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        process.output = log.read_text
        try:
            yield process
        finally:
            if process.poll() is None:
                for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait()

    def processes(self, mark=""):
        """The live processes that work in this project."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                inside = Path(process.cwd()).is_relative_to(self.root) and process.pid != os.getpid()
                if inside and mark in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def text(self, name):
        try:
            return (self.root / name).read_text()
        except FileNotFoundError:
            return ""

    def json(self, name):
        return json.loads((self.root / name).read_text())

    def rank(self, number):
        ranks = self.processes("nmt.pipeline.training.rank")
        return next(process for process in ranks if process.environ()["HOROVOD_RANK"] == str(number))

    def forget_training(self):
        for name in (".nmt/runs", ".dvc/cache/runs", "models", "reports"):
            shutil.rmtree(self.root / name)
        yaml = YAML(typ="safe")
        lock = yaml.load(self.root / "dvc.lock")
        del lock["stages"]["train"]
        yaml.dump(lock, self.root / "dvc.lock")

    def logged_step(self):
        steps = re.findall(r"step (\d+): loss", self.text("reports/train.log"))
        return int(steps[-1]) if steps else 0

    def last_checkpoint(self):
        return checkpoints_in(self.root / "models/checkpoints")[-1]

    @contextmanager
    def serve(self, env=None):
        with self.start("nmt", "serve", env=env) as server:
            wait_for(lambda: "Serving nmt/full" in server.output() or server.poll() is not None)
            assert server.poll() is None, server.output()
            yield server
