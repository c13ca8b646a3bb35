"""The `nmt` command. Each subcommand is a module, which imports what it needs only when it runs."""

import argparse
import errno
import os
import sys

from nmt.cli import init, pairs, scale, score, serve, stage, translate
from nmt.errors import NmtError

COMMANDS = (init, translate, score, pairs, serve, scale, stage)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nmt",
        description="From parallel text to a trained, scored and versioned translation model.",
        epilog="example: nmt init demo && cd demo && dvc repro",
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in COMMANDS:
        summary, _, rest = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=summary,
            description=summary,
            epilog=rest,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: list[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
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
        message = str(error)
    except OSError as error:
        cure = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}. {cure}, then run the command again."
    print(f"nmt: {message}", file=sys.stderr)
    return 1
