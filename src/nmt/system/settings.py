"""What all parts of params.yaml have in common."""

import ast
import difflib
import inspect
import textwrap
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from nmt.system.errors import NmtError


def invalid(key: str, message: str) -> PydanticCustomError:
    """An error that points at one key of the section being checked."""
    return PydanticCustomError("invalid_key", "{message}", {"key": key, "message": message})


def description(section: type[BaseModel], name: str) -> str:
    """The docstring below a field. Pydantic could read them all, but that would slow every start by a tenth."""
    return next(
        (found for each in section.__mro__ if issubclass(each, BaseModel) and (found := _docstrings(each).get(name))),
        "",
    )


@cache
def _docstrings(section: type) -> dict[str, str]:
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(section))).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): inspect.cleandoc(str(below.value.value))
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr) and isinstance(below.value, ast.Constant)
    }


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    @classmethod
    def expand(cls, given: Any) -> Any:
        """Turn a section's short form, where it has one, into a mapping."""
        return {} if given is None else given

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        given = cls.expand(given)
        if isinstance(given, dict):
            for key, value in given.items():
                if key not in cls.model_fields:
                    near = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                    hint = f"Did you mean `{near[0]}`?" if near else f"Known here: {', '.join(cls.model_fields)}."
                    raise invalid(str(key), f"no such parameter. {hint}")
                if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                    raise invalid(key, f"give a number, not {str(value).lower()}.")
        return given


Checked = TypeVar("Checked", bound=Section)


def checked(section: type[Checked], given: dict[str, Any]) -> Checked:
    """For values from a command line or a call. Those that are None are left to their defaults."""
    try:
        return section.model_validate({key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        key = first.get("ctx", {}).get("key") or next(iter(first["loc"]), "")
        raise NmtError(f"{str(key).replace('_', '-')}: {first['msg'].removeprefix('Value error, ')}") from None


def as_list(given: Any) -> Any:
    return [] if given is None else given if isinstance(given, list | tuple) else [given]


class Superseded:
    """Annotates a setting that stored projects train on with, and that a new params.yaml leaves out."""


def rare(default: Any) -> Any:
    """A setting that is left out of files, stamps and fingerprints while it has its default."""
    return Field(default, exclude_if=lambda value: value == default)
