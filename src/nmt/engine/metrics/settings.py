"""The section of params.yaml that says how translations are scored."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from nmt.system.settings import Section, invalid, rare

Tokenizer = Literal["auto", "13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none"]
BUILT_IN = ("bleu", "chrf")
PLACES = ("source", "hypothesis", "reference")


class MetricCommand(Section):
    """A metric of your own. A string is short for `command`."""

    command: str
    """A shell command that prints a score for each line of the files `{source}`, `{hypothesis}` and `{reference}`."""
    timeout_seconds: float = Field(3600, gt=0)
    """A command that takes longer has failed."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"command": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "{hypothesis}" not in self.command:
            raise invalid("command", "it does not read the translations. Write {hypothesis} where it takes that file.")
        return self


class Score(Section):
    tokenize: Tokenizer = "auto"
    """sacreBLEU's tokenizer. `auto` takes the one for the target language."""
    metrics: Annotated[dict[str, MetricCommand], BeforeValidator(Section.expand)] = rare({})
    """Further metrics by name, each a command for which higher is better."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.metrics:
            is_taken = name.lower() in (*BUILT_IN, "sentences") or name.endswith(("_interval", "_signature"))
            if is_taken or not re.fullmatch(r"[\w-]{1,40}", name):
                raise invalid(
                    "metrics", f"{name!r} cannot be a metric's name. Use another, of letters, digits and `-`."
                )
        return self
