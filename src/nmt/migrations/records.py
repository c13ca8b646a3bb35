"""The JSON files that have a `version`. A step is listed under the version that it reads, unless that only added."""

from collections.abc import Callable
from typing import Any

from nmt.migrations import params


def _usage_from_version_1(usage: dict[str, Any]) -> None:
    for attempt in usage["attempts"]:
        params.from_version_1(attempt)
        for rank in attempt["ranks"]:
            rank["computes"] = rank["role"] in ("rank", "worker")


def _usage_from_version_2(usage: dict[str, Any]) -> None:
    for attempt in usage["attempts"]:
        params.from_version_2(attempt)


STEPS: dict[str, dict[int, Callable[[dict[str, Any]], None]]] = {  # by the name of the record's class
    "State": {2: params.from_version_1},
    "Usage": {1: _usage_from_version_1, 2: _usage_from_version_2},
}


def migrated_record(stored: Any, name: str, newest: int) -> Any:
    """Changes `stored` in place."""
    while isinstance(stored, dict) and stored.get("version") in range(1, newest):
        if step := STEPS.get(name, {}).get(stored["version"]):
            step(stored)
        stored["version"] += 1
    return stored
