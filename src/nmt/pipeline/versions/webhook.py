"""Telling a webhook what became of a retraining run."""

import logging
import os
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import requests

TIMEOUT_SECONDS = 15
Event = Literal["failed", "promoted", "refused"]


class News(NamedTuple):
    """What has become of one direction's retraining."""

    event: Event
    text: str
    version: str | None = None
    direction: str = ""

    def __str__(self) -> str:
        return f"{self.direction}: {self.text}" if self.direction else self.text


def weightiest(news: Sequence[News]) -> News:
    return min(news, key=lambda each: get_args(Event).index(each.event))


def notify(project: str, address: str | None, *news: News) -> None:
    """A webhook that fails changes no outcome. Its address may be a secret, so it is never shown."""
    if not address:
        return
    first, text = weightiest(news), "\n".join(map(str, news))
    message: dict[str, object] = {
        "event": first.event,
        "project": project,
        "version": first.version,
        "text": f"{project}: {text}",
    }
    if first.direction:
        message |= {"version": None, "directions": [each._asdict() for each in news]}
    try:
        requests.post(os.path.expandvars(address), json=message, timeout=TIMEOUT_SECONDS).raise_for_status()
    except requests.RequestException as error:
        logging.getLogger("nmt").warning("retrain.webhook was not told (%s). Check its address.", type(error).__name__)
