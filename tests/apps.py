"""An app's repository, synced in this process by an engine that marks what it has written."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from engines import engine
from projects import ENVIRONMENT

import nmt
from nmt.engine.sync.accepting import accept
from nmt.engine.sync.findings import check
from nmt.engine.sync.repository import Repository
from nmt.engine.sync.run import sync
from nmt.engine.sync.scope import Scope


class App:
    def __init__(self, root, files, targets=("de",), **more):
        self.root, self.asked = Path(root), []
        settings = {"source_lang": "en", "target_langs": targets, "files": files, **more}
        self.write("translate.yaml", json.dumps(settings))

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def text(self, name):
        return (self.root / name).read_bytes().decode()

    def edit(self, name, old, new):
        assert old in self.text(name), self.text(name)
        self.write(name, self.text(name).replace(old, new))

    def snapshot(self):
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in self.root.rglob("*") if path.is_file()}

    @property
    def repository(self):
        return Repository(self.root / "translate.yaml")

    def sync(self, mark="x", redo=False, fails=False, scope=None):
        """Every word gets the mark as its ending, and the model's version is the mark too."""

        def engines_for(language):
            own = engine(lambda text: re.sub(r"[a-z]\b", rf"\g<0>{mark}", text), target_lang=language, matches=True)
            own.decoder.folder = Path("versions", mark)
            self.asked.append(SimpleNamespace(language=language, inputs=own.decoder.inputs))
            return [own]

        self.asked = []
        result = sync(self.repository, engines_for, redo, scope or Scope())
        assert bool(result.failures) == fails, result.failures
        return result

    def settles(self):
        """Also in a fresh clone, which has no note that its files are settled."""
        before = self.snapshot()
        with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
            self.sync()
        faults = [each for each in check(self.repository) if each.kind != "fuzzy"]
        return (self.snapshot(), self.asked, faults) == (before, [], [])

    def takes_note(self):
        """Whether a run changes nothing but the lock, as it should after people's edits."""
        before = self.snapshot()
        self.sync()
        changed = [path.name for path, state in self.snapshot().items() if before.get(path) != state]
        return changed == ["translate.lock"] and not self.asked and self.settles()

    def merges(self, one, other):
        """Makes each change on a branch of its own, syncs there, and merges the two."""

        def git(commands):
            subprocess.run(commands, shell=True, cwd=self.root, env=ENVIRONMENT, capture_output=True, check=True)

        self.write(".gitattributes", "/translate.lock merge=union\n")
        git("git init -qb main && git add -A && git commit -m Start && git branch side")
        for change, then in ((one, "git checkout side"), (other, "git merge main")):
            change()
            self.sync()
            git(f"git commit -am Change && {then}")

    def check(self):
        return list(map(str, check(self.repository)))

    def kinds(self):
        return [(each.kind, each.key) for each in check(self.repository)]

    def accept(self, *keys):
        return accept(self.repository, Scope(), keys)

    def reviewed(self, language="de"):
        """The pairs that a project would train on."""
        try:
            return sorted(nmt.read_corpus(self.root / "translate.yaml", source_lang="en", target_lang=language))
        except nmt.NmtError as error:
            assert f"holds no en-{language} pairs" in str(error)
            return []
