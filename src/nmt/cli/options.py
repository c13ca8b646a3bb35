"""Checking command-line values by the rules of params.yaml."""

import argparse
from typing import TYPE_CHECKING, Any, TypeVar

from nmt.errors import NmtError

if TYPE_CHECKING:
    from nmt.params.section import Section

Checked = TypeVar("Checked", bound="Section")


def language(code: str) -> str:
    from nmt.params.data import check_language

    try:
        return check_language(code)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def checked(section: type[Checked], given: dict[str, Any]) -> Checked:
    """Values of None are left to their defaults."""
    from pydantic import ValidationError

    try:
        return section.model_validate({key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        key = first.get("ctx", {}).get("key") or next(iter(first["loc"]), "")
        raise NmtError(f"{str(key).replace('_', '-')}: {first['msg'].removeprefix('Value error, ')}") from None
