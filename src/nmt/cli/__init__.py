"""The `nmt` command. Each subcommand is a module, which imports what it needs only when it runs."""

import argparse
import errno
import gc
import json
import os
import sys
from pathlib import Path

from nmt import __version__
from nmt.cli import (
    analyse,
    api,
    compare,
    doctor,
    init,
    install_horovod,
    models,
    pairs,
    report,
    scale,
    score,
    serve,
    stage,
    sweep,
    sync,
    translate,
    upgrade,
)
from nmt.cli.options import StoreOnce
from nmt.system.errors import FAILURE_FILE, NmtError, TransientError

GARBAGE_EVERY = 50_000  # new objects. At Python's 700, a start searches what was imported again and again
COMMANDS = (
    init,
    translate,
    sync,
    analyse,
    api,
    score,
    compare,
    pairs,
    report,
    sweep,
    serve,
    models,
    scale,
    upgrade,
    doctor,
    install_horovod,
    stage,
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nmt",
        description="From parallel text to a trained, scored and versioned translation model.",
        epilog="example: nmt init demo && cd demo && dvc repro",
    )
    parser.add_argument("--version", action="version", version=f"nmt {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in COMMANDS:
        summary, _, rest = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            module.__name__.rpartition(".")[2].replace("_", "-"),
            help=summary.replace("%", "%%"),
            description=summary,
            epilog=rest,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.register("action", None, StoreOnce)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(GARBAGE_EVERY)
    arguments = build_parser().parse_args(argv)
    status = 1
    try:
        arguments.run(arguments)
        sys.stdout.flush()
        return 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except NmtError as error:
        message, status = str(error), TransientError.STATUS if isinstance(error, TransientError) else 1
    except ModuleNotFoundError as error:
        message = (
            f"this command needs the package {error.name}. nmt-engine only translates: for everything else, run "
            '`pip uninstall nmt-engine`, then `pip install "nmt @ git+URL"`.'
        )
    except OSError as error:
        hint = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Fix that"
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}. {hint}, then run the command again."
    if FAILURE_FILE in os.environ:
        Path(os.environ[FAILURE_FILE]).write_text(json.dumps({"message": message, "status": status}))
    print(f"nmt: {message}", file=sys.stderr)
    return status
