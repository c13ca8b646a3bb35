"""Passwords and tokens in addresses: taking them from the environment, and keeping them out of what nmt writes."""

import hashlib
import os
import re
from urllib.parse import quote, unquote, urlsplit

from nmt.system.errors import NmtError

_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Z_][A-Z0-9_]*)(?![a-z]))")
_URL = re.compile(r"""https?://(?:[^\s/"]*@)?[^\s"'<>,\]}]*(?:(?<=\$\{)\w+\}[^\s"'<>,\]}]*)*""")
_SECRET_NAME = re.compile(r"token|key|sig|secret|pass|pwd|auth|cred|session|jwt|code|access|hmac|ticket|policy", re.I)
_RANDOM_VALUE = re.compile(r"(?=.*[\dA-Z])[\w%=+~-]{12,}|eyJ.*")


def is_variable(text: str) -> bool:
    return bool(_VARIABLE.fullmatch(text))


def expand(url: str) -> str:
    """Replace each `$NAME` in an address by the environment's value."""
    login_end = len(login[0]) if (login := re.match(r"https?://[^/]*@", url)) else 0

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if name not in os.environ:
            raise NmtError(
                f"The address {shown(url)} needs the variable {name}. Export it, then run the command again."
            )
        return quote(os.environ[name], safe="") if found.start() < login_end else os.environ[name]

    return _VARIABLE.sub(value, url)


def shown(url: str) -> str:
    """The address without its login and its query, for messages and reports."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.scheme else url.partition("?")[0]


def redact(url: str, variables: dict[str, str] | None = None) -> str:
    """The address with a `$NAME` in place of each literal secret. `variables` receives their values."""

    def variable(name: str, value: str) -> str:
        if not value or _VARIABLE.search(value):
            return value
        if variables is not None:
            variables[name] = unquote(value) if name.startswith(("NMT_USER", "NMT_PASSWORD")) else value
        return f"${name}"

    def parameter(text: str) -> str:
        name, sign, value = text.rpartition("=") if "=" not in text else text.partition("=")
        is_secret = _SECRET_NAME.search(name) or _RANDOM_VALUE.fullmatch(value)
        # The name follows the value, which may also be what tells two files apart.
        return name + sign + variable(f"NMT_TOKEN_{_digest(value)}", value) if is_secret else text

    address, mark, query = url.partition("?")
    if login := re.match(r"(https?://)([^/]*)(@.*)", address):
        user, colon, password = login[2].partition(":")
        place = _digest(login[3])
        hidden = variable(f"NMT_USER_{place}", user) + colon + variable(f"NMT_PASSWORD_{place}", password)
        # A plain name beside a password from the environment is no secret.
        address = address if _VARIABLE.search(password) else login[1] + hidden + login[3]
    return address + mark + "&".join(map(parameter, query.split("&")))


def redact_all(text: str, variables: dict[str, str] | None = None) -> str:
    """Redact every address in a text, such as params.yaml with its comments."""
    return _URL.sub(lambda found: redact(found[0], variables), text)


def has_secret(text: str) -> bool:
    return redact_all(text) != text


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6].upper()
