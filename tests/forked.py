"""Running `nmt` and `dvc` without waiting for their imports, which are most of a command's time on a toy project.

Each command is a fork of a process that has imported both and done nothing else. Its DVC is the real one, but calls
nmt's stages where it would start a shell for them. Ranks, and the stages of the user's, are processes as ever.
"""

import multiprocessing
import os
import re
import signal
import sys
import tempfile
from contextlib import chdir
from unittest.mock import patch

import dvc.cli
import dvc.stage.run
from dvc.stage.exceptions import StageCmdFailedError

import nmt.command
from nmt.tasks import NAMES, repro
from nmt.tasks.directions import ONE_AT_A_TIME

IMPORTED = [
    *("dvc.cli.parser", "dvc.repo.reproduce", "dvc.scm", "dulwich.porcelain", "pygit2"),
    *(f"nmt.tasks.{name}" for name in ("check", "directions", *NAMES)),
    *(f"nmt.{half}.cli.{name.replace('-', '_')}" for name, half in nmt.command.COMMANDS.items()),
    "nmt.pipeline.report.page",
]
# nmt learns of these from the command lines of the processes above it, and a fork has the line of its parent.
NEEDS_A_COMMAND_LINE = {*ONE_AT_A_TIME, "exp"}
STAGE = re.compile(r"nmt stage \w+( --direction [\w-]+)?")
in_a_shell = dvc.stage.run._run


def can_fork(command, variables):
    is_for_the_start = any(name == "PATH" or name.startswith("PYTHON") for name in variables)
    return command[0] in ("nmt", "dvc") and NEEDS_A_COMMAND_LINE.isdisjoint(command) and not is_for_the_start


def run(command, folder, environment, timeout):
    """Returns the exit status, and all that it printed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(IMPORTED)
    with tempfile.NamedTemporaryFile("r") as output:
        process = context.Process(target=_become, args=(command, folder, environment, output.name))
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, output.read()
        finally:
            process.kill()
        return process.exitcode, output.read()


def _become(command, folder, environment, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path, flags in ((0, os.devnull, os.O_RDONLY), (1, output, os.O_WRONLY | os.O_APPEND)):
        os.dup2(os.open(path, flags), descriptor)
    os.dup2(1, 2)
    sys.stdout.reconfigure(line_buffering=True)
    sys.argv = command
    sys.exit(nmt.command.main() if command[0] == "nmt" else _dvc(command[1:]))


def _dvc(arguments):
    dvc.stage.run._run = _run_stage
    repro.DVC = sys.executable, __file__  # for the directions that run side by side
    return dvc.cli.main(arguments)


def _run_stage(executable, line, cwd, env, **options):
    if not STAGE.fullmatch(line):
        in_a_shell(executable, line, cwd=cwd, env=env, **options)
        return
    handler = signal.getsignal(signal.SIGTERM)
    with chdir(cwd), patch.dict(os.environ, env):
        del os.environ["DVC_STAGE"]  # or the stage would watch for the end of a DVC above this process
        status = nmt.command.main(line.split()[1:])
    signal.signal(signal.SIGTERM, handler)
    if status:
        raise StageCmdFailedError(line, status)


if __name__ == "__main__":
    sys.exit(_dvc(sys.argv[1:]))
