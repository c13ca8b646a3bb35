"""Writing a new project's files."""

import random
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError
from nmt.system.processes import child_environment
from nmt.system.secrets import redact_all
from nmt.system.storage import write_text

TEMPLATE = Path(__file__).parent / "template"
OWN_FILES = ("params.yaml", "dvc.yaml", "prefect.toml")
LISTS = (".gitignore", ".gitattributes", ".dvcignore")  # to which nmt adds its lines
PORTS = range(14200, 30000)  # below the range that the system hands to outgoing connections


def check_is_free(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise NmtError(f"{folder} is a file. Choose another folder.")
    for name in OWN_FILES:
        if (folder / name).exists():
            raise NmtError(
                f"{folder / name} already exists. Choose another folder, or edit that project's params.yaml."
            )
    if not shutil.which("git"):
        raise NmtError("git is not installed, and DVC needs it. Install it, as with: sudo apt-get install git")


def create_project(folder: Path, params: str, graph: str) -> None:
    def call(*command: str) -> None:
        done = subprocess.run(command, cwd=folder, env=child_environment(), capture_output=True, text=True)
        if done.returncode:
            raise NmtError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")

    folder.mkdir(parents=True, exist_ok=True)
    new_repository = not (folder / ".git").exists()
    if new_repository:
        call("git", "init", "--initial-branch=main")
    if not (folder / ".dvc").exists():
        write_text(folder / ".dvc/config", (TEMPLATE / "dvc-config").read_text())
        write_text(folder / ".dvc/.gitignore", (TEMPLATE / "dvc-gitignore").read_text())
    directions = Project(folder).all_params(params)
    places = dict.fromkeys(["", *(each.folder for each in directions)])
    for place in places:
        _add_lists(folder / place)
    write_text(folder / "dvc.yaml", graph)
    write_text(
        folder / "prefect.toml",
        (TEMPLATE / "prefect.toml").read_text().replace(":4200/", f":{free_port()}/"),
    )
    write_text(Project(folder).params_file, redact_all(params))
    for each in directions:
        each.corrections.touch()
    if new_repository:  # `dvc exp` and `dvc metrics diff` need a commit to compare with
        call(
            "git",
            "add",
            "--force",
            *OWN_FILES,
            *(path.name for path in [Project(folder).corpus_checksums] if path.exists()),
            *(str(each.relative.corrections) for each in directions),
            *(str(Path(place, name)) for place in places for name in LISTS),
            ".dvc/config",
            ".dvc/.gitignore",
        )
        commit = ["commit", "--no-gpg-sign", "--message", "Start the project"]
        try:
            call("git", *commit)
        except NmtError:  # git does not know its user yet
            call("git", "-c", "user.name=nmt init", "-c", "user.email=nmt@localhost", *commit)
    write_text(Project(folder).params_file, params)  # a secret in an address is the user's to commit


def _add_lists(folder: Path) -> None:
    for name in LISTS:
        before = f"{(folder / name).read_text()}\n" if (folder / name).exists() else ""
        write_text(folder / name, before + (TEMPLATE / name[1:]).read_text())


def lay_out(direction: Project) -> bool:
    """Give a new direction its folder. Returns whether it had none."""
    if direction.corrections.exists() or (direction.corrections.parent / LISTS[0]).exists():
        return False
    _add_lists(direction.corrections.parent)
    direction.corrections.touch()
    return True


def free_port() -> int:
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", random.choice(PORTS))) as listener:
            return listener.getsockname()[1]
