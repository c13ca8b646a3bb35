"""Checking command-line values by the rules of params.yaml."""

import argparse
import sys
from contextlib import suppress
from typing import Any

from nmt.system.errors import NmtError


def language(code: str) -> str:
    from nmt.engine.text.settings import check_language

    try:
        return check_language(code)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def languages(codes: str) -> list[str]:
    return list(dict.fromkeys(language(code.strip()) for code in codes.split(",")))


def add_direction(parser: argparse.ArgumentParser, **options: Any) -> None:
    parser.add_argument("--direction", metavar="XX-YY", help="in a project that has several", **options)


class StoreOnce(argparse.Action):
    """By itself, argparse takes the last of two values without a word."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        before = getattr(namespace, self.dest)
        if flag and before not in (self.default, value):
            if self.type is language:
                parser.error(f"{flag} is given as {before} and as {value}. A model has one language pair: give one.")
            if self.type is languages:
                parser.error(f"{flag} is given twice. Give the languages together: {','.join(before + value)}")
            print(f"Warning: {flag} is given twice, and {value} is used.", file=sys.stderr)
        setattr(namespace, self.dest, value)


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError("give a number above 0")
    return float(text)


def setting(text: str, is_list: bool = False) -> tuple[str, Any]:
    """`KEY=VALUE` in YAML or, with `is_list`, `KEY=VALUE,VALUE`."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    key, _, given = map(str.strip, text.partition("="))
    with suppress(YAMLError):
        value = YAML(typ="safe", pure=True).load(f"[{given}]" if is_list else given)
        if key and given and (not is_list or (value and isinstance(value, list))):
            return key, value
    wanted = "values, as in -S train.seed=1,2" if is_list else "value in YAML, as in -S train.seed=2"
    raise NmtError(f"-S {text}: give a parameter and its {wanted}.")
