"""The filters that users bring: commands that read a pair a line, and answer each with a line."""

import subprocess
import tempfile
from collections.abc import Iterable

import numpy as np
import polars as pl

from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cleaning import Command
from nmt.system.errors import NmtError
from nmt.system.processes import child_environment

DROPS = dict.fromkeys([b"1", b"keep", b"true"], False) | dict.fromkeys([b"0", b"drop", b"false"], True)


def dropped_by(
    command: Command, chunks: Iterable[pl.DataFrame], corpus: str, languages: tuple[str, str], project: Project
) -> pl.Series:
    """One process gets the whole corpus, so a filter loads its model once. Files spare both sides a deadlock."""
    place, pairs = f"params.yaml: the {command.rule}, on {corpus},", 0
    project.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=project.scratch) as given, tempfile.TemporaryFile(dir=project.scratch) as answers:
        for chunk in chunks:
            chunk.write_csv(given, include_header=False, separator="\t", quote_style="never")
            pairs += len(chunk)
        given.seek(0)
        environment = child_environment() | {"NMT_SOURCE_LANG": languages[0], "NMT_TARGET_LANG": languages[1]}
        done = subprocess.run(command.command, shell=True, stdin=given, stdout=answers, env=environment)
        if done.returncode:
            raise NmtError(f"{place} failed with status {done.returncode}. Try it on the output of `nmt pairs`.")
        answers.seek(0)
        dropped = bytearray()
        for number, answer in enumerate(answers, 1):
            if (drops := DROPS.get(answer.strip().lower())) is None:
                text = answer.decode(errors="replace").strip()[:60]
                raise NmtError(
                    f"{place} answered {text!r} in line {number:,}. Print 1 to keep a pair, or 0 to drop it."
                )
            dropped.append(drops)
    if len(dropped) != pairs:
        raise NmtError(f"{place} answered {len(dropped):,} lines for {pairs:,} pairs. Print one line for each pair.")
    return pl.Series(np.frombuffer(dropped, bool))
