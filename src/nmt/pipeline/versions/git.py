"""Making commits beside the user's work: their branch, index and files are never touched."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from nmt.system.errors import NmtError

IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "nmt"), ("EMAIL", "nmt@localhost"))
}


@dataclass(frozen=True)
class Git:
    root: Path

    def run(self, *arguments: str | Path, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        environment = IDENTITY | os.environ | (env or {})
        done = subprocess.run(["git", *arguments], cwd=self.root, input=stdin, env=environment, capture_output=True)
        if done.returncode:
            raise NmtError(f"`git {arguments[0]}` failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def ask(self, *arguments: str | Path) -> str:
        return self.run(*arguments).decode().strip()

    def commit_files(
        self, files: dict[str, bytes], message: str, parent: str | None = None, overlay: bool = False
    ) -> str:
        """Make a commit that no ref names yet. With `overlay`, it also has the user's tracked files as they are now."""
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            if overlay:
                self.run("read-tree", "HEAD", env=index)
                self.run("add", "--update", env=index)
            prefix = self.ask("rev-parse", "--show-prefix")
            for name, content in files.items():
                blob = self.run("hash-object", "-w", "--stdin", stdin=content).decode().strip()
                self.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{prefix}{name}", env=index)
            tree = self.run("write-tree", env=index).decode().strip()
        return self.ask("commit-tree", "--no-gpg-sign", "-m", message, *(["-p", parent] if parent else []), tree)

    def read_file(self, commit: str, name: str) -> bytes:
        return self.run("cat-file", "blob", f"{commit}:./{name}")

    def refs(self, folder: str) -> dict[str, str]:
        """Their commits, by their names inside `folder`."""
        listed = self.ask("for-each-ref", "--format=%(refname) %(objectname)", folder)
        return dict(line.removeprefix(folder).split() for line in listed.splitlines())
