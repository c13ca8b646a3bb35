import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nmt.pipeline.versions.registry import Registry, Switch, Version
from nmt.pipeline.versions.webhook import News, notify


def registry(count, *switches):
    blank = dict.fromkeys(("date", "fingerprint", "commit"), "") | dict.fromkeys(("against", "started_from"))
    figures = {"verdict": "promoted", "reasons": [], "gate": [], "dev_bleu": 0, "test": {}, "steps": 0, "pairs": {}}
    return Registry(
        versions=[Version(name=f"v{number + 1}", **blank, **figures) for number in range(count)],
        switches=[Switch(date="", to=to, by=by) for by, to in map(str.split, switches)],
    )


def names(versions):
    return " ".join(version.name for version in versions)


@pytest.mark.parametrize(
    ("switches", "lineage"),
    [
        ([], ""),
        (["gate v1", "gate v2", "promote v4"], "v1 v2 v4"),
        (["gate v1", "gate v2", "gate v3", "rollback v2", "rollback v1"], "v1"),
        (["gate v1", "gate v2", "rollback v1", "gate v3"], "v1 v3"),
    ],
)
def test_a_rollback_undoes_a_switch_and_is_never_itself_undone(switches, lineage):
    assert names(registry(4, *switches).lineage()) == lineage


def test_expiry_spares_the_newest_production_and_the_one_before_it():
    own = registry(7, "gate v1", "gate v2", "gate v3", "gate v4", "rollback v3")
    assert names(own.expire(keep=2)) == "v1 v4 v5"
    assert names(version for version in own.versions if version.kept) == "v2 v3 v6 v7"
    assert own.expire(keep=2) == []


def test_a_webhook_that_fails_gives_a_warning_without_its_address(caplog):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(500)

    with HTTPServer(("127.0.0.1", 0), Handler) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        threading.Thread(target=server.handle_request).start()
        for port in (server.server_port, closed.getsockname()[1]):
            notify("project", f"http://127.0.0.1:{port}/hook/hunter2", News("failed", "text"))
    assert [message.split()[-4] for message in caplog.messages] == ["(HTTPError).", "(ConnectionError)."]
    assert "hunter2" not in caplog.text
