"""The `nmt` command. Each subcommand is a module, and only the one that runs is imported."""

import argparse
import ast
import errno
import gc
import importlib
import json
import os
import sys
from pathlib import Path

from nmt import __version__
from nmt.engine.cli.options import StoreOnce
from nmt.system.errors import FAILURE_FILE, NmtError, TransientError

GARBAGE_EVERY = 50_000  # new objects. At Python's 700, a start searches what was imported again and again
COMMANDS = {
    "init": "pipeline",
    "translate": "engine",
    "sync": "engine",
    "analyse": "engine",
    "api": "engine",
    "score": "engine",
    "compare": "pipeline",
    "corpora": "pipeline",
    "pairs": "pipeline",
    "report": "pipeline",
    "sweep": "pipeline",
    "serve": "pipeline",
    "models": "pipeline",
    "scale": "pipeline",
    "upgrade": "pipeline",
    "doctor": "pipeline",
    "install-horovod": "pipeline",
    "stage": "pipeline",
}


def build_parser(chosen: str | None = None) -> argparse.ArgumentParser:
    """Only the `chosen` command gets its arguments."""
    parser = argparse.ArgumentParser(
        prog="nmt",
        description="From parallel text to a trained, scored and versioned translation model.",
        epilog="example: nmt init demo && cd demo && dvc repro",
    )
    parser.add_argument("--version", action="version", version=f"nmt {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name in [chosen] if chosen else COMMANDS:
        steps = COMMANDS[name], "cli", name.replace("-", "_")
        source = Path(__file__).parent.joinpath(*steps).with_suffix(".py")
        if not chosen and not source.exists():  # the light distribution has only the engine
            continue
        module = importlib.import_module(".".join(["nmt", *steps])) if chosen else None
        manual = module.__doc__ if module else ast.get_docstring(ast.parse(source.read_bytes()))
        summary, _, rest = (manual or "").partition("\n\n")
        command = commands.add_parser(
            name,
            help=summary.replace("%", "%%"),
            description=summary,
            epilog=rest,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if module:
            command.register("action", None, StoreOnce)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(GARBAGE_EVERY)
    words = sys.argv[1:] if argv is None else argv
    status = 1
    try:
        arguments = build_parser(words[0] if words and words[0] in COMMANDS else None).parse_args(words)
        arguments.run(arguments)
        sys.stdout.flush()
        if argv is None:
            gc.freeze()  # or Python would search all that was imported once more as it ends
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
