"""Making commits beside the user's work: their branch, index and files are never touched."""

import os
import subprocess
import tempfile
from pathlib import Path

from nmt.errors import NmtError

IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "nmt"), ("EMAIL", "nmt@localhost"))
}


def git(*arguments: str | Path, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    environment = IDENTITY | os.environ | (env or {})
    done = subprocess.run(["git", *arguments], input=stdin, env=environment, capture_output=True)
    if done.returncode:
        raise NmtError(f"`git {arguments[0]}` failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def ask(*arguments: str | Path) -> str:
    return git(*arguments).decode().strip()


def commit_files(files: dict[str, bytes], message: str, parent: str | None = None, overlay: bool = False) -> str:
    """A commit that no ref names yet. With `overlay`, it also has the user's tracked files as they are now."""
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        if overlay:
            git("read-tree", "HEAD", env=index)
            git("add", "--update", env=index)
        prefix = ask("rev-parse", "--show-prefix")
        for name, content in files.items():
            blob = git("hash-object", "-w", "--stdin", stdin=content).decode().strip()
            git("update-index", "--add", "--cacheinfo", f"100644,{blob},{prefix}{name}", env=index)
        tree = git("write-tree", env=index).decode().strip()
    return ask("commit-tree", "--no-gpg-sign", "-m", message, *(["-p", parent] if parent else []), tree)


def read_file(commit: str, name: str) -> bytes:
    return git("cat-file", "blob", f"{commit}:./{name}")


def tags(pattern: str) -> list[str]:
    return ask("for-each-ref", "--format=%(refname:strip=2)", f"refs/tags/{pattern}").split()
