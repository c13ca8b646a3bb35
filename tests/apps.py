"""An app's repository, synced in this process by an engine that marks what it has written."""

import json
import os
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from engines import engine

from nmt.formats.repository.files import Repository
from nmt.translation.findings import check
from nmt.translation.syncing import sync


class App:
    def __init__(self, root, files, targets=("de",)):
        self.root, self.asked = Path(root), []
        self.write("translate.yaml", json.dumps({"source_lang": "en", "target_langs": targets, "files": files}))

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

    def sync(self, mark="x", redo=False, fails=False):
        """Every word gets the mark as its ending, and the model's version is the mark too."""

        def engines_for(language):
            own = engine(lambda text: re.sub(r"[a-z]\b", rf"\g<0>{mark}", text), target_lang=language, matches=True)
            own.decoder.folder = Path("versions", mark)
            self.asked.append(SimpleNamespace(language=language, inputs=own.decoder.inputs))
            return [own]

        self.asked = []
        result = sync(self.repository, engines_for, redo)
        assert bool(result.failures) == fails, result.failures
        return result

    def settles(self):
        """Also in a fresh clone, which has no note that its files are settled."""
        before = self.snapshot()
        with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
            self.sync()
        return (self.snapshot(), self.asked, self.check()) == (before, [], [])

    def check(self):
        return list(map(str, check(self.repository)))
