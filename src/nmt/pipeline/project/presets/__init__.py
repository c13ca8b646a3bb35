"""The presets. Each file has what differs from the defaults; `nmt init` writes it out in full."""

from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nmt.pipeline.project.params.schema import Params

NAMES = ("sample", "multi30k", "multi30k-paper", "wmt14-base", "wmt14-big")


def load_preset(name: str) -> tuple["Params", str]:
    """The parameters, and the comment at the top of their file."""
    from nmt.pipeline.project.params.loading import parse_params

    text = Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8")
    heading = takewhile(lambda line: line.startswith("#"), text.splitlines())
    return parse_params(text, name), "\n".join(line[2:] for line in heading)
