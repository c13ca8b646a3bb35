"""Telling a webhook what became of a retraining run."""

import logging
import os
from typing import Literal

import requests

TIMEOUT_SECONDS = 15


def notify(
    project: str, address: str | None, event: Literal["promoted", "refused", "failed"], text: str, version: str = ""
) -> None:
    """A webhook that fails changes no outcome. Its address may be a secret, so it is never shown."""
    if not address:
        return
    message = {"event": event, "project": project, "version": version or None, "text": f"{project}: {text}"}
    try:
        requests.post(os.path.expandvars(address), json=message, timeout=TIMEOUT_SECONDS).raise_for_status()
    except requests.RequestException as error:
        logging.getLogger("nmt").warning("retrain.webhook was not told (%s). Check its address.", type(error).__name__)
