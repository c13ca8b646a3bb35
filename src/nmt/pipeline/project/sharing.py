"""Keeping the secrets in params.yaml out of commits and workspaces."""

import re

from nmt.pipeline.project.params.schema import Params
from nmt.system.progress import say
from nmt.system.secrets import redact_all


def literal_webhook(params: Params) -> str | None:
    """A webhook's whole address is its secret, unless the environment supplies a part of it."""
    webhook = params.retrain.webhook
    return webhook if webhook and "$" not in webhook else None


def without_secrets(text: str, params: Params, variables: dict[str, str] | None = None) -> str:
    """The text of params.yaml with a `$NAME` for each secret. `variables` receives those that stages need."""
    if webhook := literal_webhook(params):  # a corpus's address may start with it
        text = re.sub(re.escape(webhook) + r"""(?![^\s"',}\]])""", "$NMT_WEBHOOK", text)
    return redact_all(text, variables)


def warn_about_secrets(text: str, params: Params) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        if without_secrets(line, params) != line:
            say(
                f"Warning: params.yaml:{number} holds a password, a token or a webhook, which a commit would publish. "
                "Write $NAME in its place and export that variable, or put the login in ~/.netrc."
            )
