"""The real Weblate, on PostgreSQL and Redis, takes nmt through its settings form and translates with it."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from projects import wait_for
from servers import api

WEBLATE = Path(__file__).parents[2] / ".tools/weblate/bin"
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
pytestmark = [
    pytest.mark.external,
    pytest.mark.skipif(
        not (WEBLATE.exists() and POSTGRES and shutil.which("redis-server")),
        reason="needs PostgreSQL, Redis, and the Weblate that `make test-all` installs",
    ),
]


@contextmanager
def running(socket, *command, user=None):
    with subprocess.Popen(command, user=user, cwd="/", stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(socket.exists)
            yield
        finally:
            process.terminate()


def test_weblate_adds_a_server_without_german_and_translates_with_its_glossary(trained_polyglot, tmp_path):
    trained_polyglot.run("nmt", "models", "export", tmp_path / "french", "--direction", "en-fr")
    user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as name, api(trained_polyglot, tmp_path / "french") as server:
        (data := (folder := Path(name)) / "postgres").mkdir()
        folder.chmod(0o711)
        shutil.chown(data, user or os.getuid())
        subprocess.run([POSTGRES / "initdb", "-NU", "postgres", "-E", "UTF8", data], user=user, cwd="/", check=True)
        with (
            running(data / ".s.PGSQL.5432", POSTGRES / "postgres", "-FD", data, "-k", data, "-h", "", user=user),
            running(folder / "redis", "redis-server", "--port", "0", "--save", "", "--unixsocket", folder / "redis"),
        ):
            script = Path(__file__).with_name("weblate_user.py")
            environment = {"PATH": f"{WEBLATE}:/usr/bin:/bin", "HOME": name, "LANG": "C.UTF-8"}
            printed = subprocess.check_output([WEBLATE / "python", script, server.url, folder], env=environment)
    found = json.loads(printed.splitlines()[-1])
    assert found["plain"] == "roté Katzeé zweié blaué Fisché siehté"
    assert ("Katzeé" in found["term"], "Hundé" in found["term"]) == (True, False)
