"""Asking a language model through `/chat/completions`. Every answer is kept, so none is paid for twice."""

import hashlib
import json
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import requests
import urllib3
from requests.adapters import HTTPAdapter

from nmt.pipeline.project.params.data import LanguageModel
from nmt.system.errors import NmtError, TransientError
from nmt.system.progress import Progress
from nmt.system.secrets import expand, shown

Messages = list[dict[str, str]]

TIMEOUT_SECONDS = 10, 600  # to connect, and for the answer
SPARE_TOKENS = 1024  # beyond a token for each character of the line, for a model that reasons first
RETRIES = urllib3.Retry(
    total=10,
    connect=2,
    read=2,
    allowed_methods=["POST"],
    status_forcelist=[408, 429, 500, 502, 503, 504],
    backoff_factor=0.5,
    backoff_max=60,
    raise_on_status=False,
)
_ABOUT_ONE_LINE = (400, 413, 422)  # such as a text that is too long, or that a filter refuses


class Answer(NamedTuple):
    text: str
    finish_reason: str


class Chat:
    def __init__(self, model: LanguageModel, store: Path) -> None:
        self._model, self._lock = model, threading.Lock()
        store.parent.mkdir(parents=True, exist_ok=True)
        self._store = sqlite3.connect(store, timeout=60, isolation_level=None, check_same_thread=False)
        self._store.execute("CREATE TABLE IF NOT EXISTS answers_1 (key PRIMARY KEY, text, finish_reason)")
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=RETRIES, pool_maxsize=model.requests))

    def close(self) -> None:
        self._session.close()
        self._store.close()

    def key_of(self, messages: Messages) -> str:
        """The same model at another address gives the same answers."""
        asked = json.dumps([self._model.model, self._model.options, messages], sort_keys=True)
        return hashlib.sha256(asked.encode()).hexdigest()

    def kept(self, key: str) -> Answer | None:
        with self._lock:
            row = self._store.execute("SELECT text, finish_reason FROM answers_1 WHERE key = ?", [key]).fetchone()
        return Answer(*row) if row else None

    def ask_all(self, questions: list[Messages]) -> None:
        """The first few go alone, so that a wrong key or option costs no more than those."""
        left, pool = iter(questions), ThreadPoolExecutor(self._model.requests)
        with Progress("the teacher translates", len(questions), "lines") as progress:
            refusals = []
            for messages in left:
                refusals.append(self._ask(messages))
                progress.advance(1)
                if not refusals[-1]:
                    break
                if len(refusals) == 3:
                    raise NmtError(f"{refusals[0]} Check translate_with in params.yaml.")
            try:
                for _ in pool.map(self._ask, left):
                    progress.advance(1)
            finally:
                pool.shutdown(cancel_futures=True)  # the answers that are on their way are still kept

    def _ask(self, messages: Messages) -> str | None:
        """Returns why the server has refused this one line, if it has."""
        model, place = self._model, f"The language model at {shown(self._model.url)}"
        usual = {"temperature": 0, "max_completion_tokens": len(messages[-1]["content"]) + SPARE_TOKENS}
        fields = usual | model.options | {"model": model.model, "messages": messages}
        try:
            response = self._session.post(
                f"{expand(model.url).rstrip('/')}/chat/completions",
                json={name: value for name, value in fields.items() if value is not None},
                auth=self._with_key if model.key else None,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,  # the text goes to the host that was named, and to no other
            )
        except requests.RequestException as error:
            raise TransientError(f"{place} does not answer ({type(error).__name__}). {_AGAIN}") from None
        if response.status_code != 200:
            said = response.text.replace(self._key(), "...") if model.key else response.text
            refusal = f"{place} answered {response.status_code}: {' '.join(said.split())[:200]}."
            if response.status_code in _ABOUT_ONE_LINE:
                return refusal
            if response.status_code in RETRIES.status_forcelist:
                raise TransientError(f"{refusal} {_AGAIN}")
            raise NmtError(f"{refusal} Check the url, the model and the key under translate_with.")
        try:
            choice = response.json()["choices"][0]
            text = str(choice["message"]["content"] or "").encode(errors="replace").decode()
        except (ValueError, LookupError, TypeError):
            raise NmtError(f"{place} gives no chat completion. Check its url, which mostly ends in /v1.") from None
        with self._lock:
            row = self.key_of(messages), text, str(choice.get("finish_reason") or "stop")
            self._store.execute("INSERT OR REPLACE INTO answers_1 VALUES (?, ?, ?)", row)
        return None

    def _key(self) -> str:
        name = str(self._model.key).strip("${}")
        key = os.environ.get(name, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise NmtError(
                f"translate_with needs the key in the variable {name}. Export it, and run the command again."
            )
        return key

    def _with_key(self, request: Any) -> Any:
        request.headers["Authorization"] = f"Bearer {self._key()}"
        return request


_AGAIN = "Run the command again: the answers so far are kept."
