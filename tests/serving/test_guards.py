"""`nmt api` beside other users, and with clients that stall, leave or send broken text."""

import re
import socket
import subprocess
import sys
import time
from urllib.parse import unquote, urlsplit

import pytest
import requests
from projects import toy_pairs, wait_for
from servers import api
from strangers import BECOME, needs_root, status_for_a_stranger

from nmt.system.peers import is_own_user

PAIR = {"source_lang": "en", "target_lang": "de"}


@pytest.fixture(scope="module")
def server(trained, tmp_path_factory):
    project = trained.copy(tmp_path_factory.mktemp("guards") / "project")
    with api(project) as server:
        server.project = project
        yield server


def sending(server, path, body, length=None):
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
    connection.sendall(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}\r\n\r\n".encode()
    )
    connection.sendall(body)
    return connection


def metric(server, name):
    return sum(map(float, re.findall(rf"(?m)^{name}\S* (\S+)", requests.get(f"{server.url}/metrics").text)))


@needs_root
def test_another_user_can_neither_translate_nor_correct(server):
    assert status_for_a_stranger(f"{server.url}/translate", {"q": "dog", "target": "de"}) == 401
    assert status_for_a_stranger(f"{server.url}/corrections", PAIR | {"source": "a", "target": "b"}) == 401
    assert status_for_a_stranger(f"{server.url}/health") == 200
    assert requests.get(f"{server.url}/corrections").json() == []


@needs_root
def test_a_stranger_who_closes_at_once_does_not_pass_for_root():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import os, socket; {BECOME}; socket.socket().connect({listener.getsockname()})"
        subprocess.run([sys.executable, "-c", f"import encodings.idna; {code}"], check=True)
        connection, client = listener.accept()
        with connection:
            time.sleep(0.2)  # until its end is only a trace in the kernel
            assert not is_own_user(client, listener.getsockname())
        with socket.create_connection(listener.getsockname()) as own:
            assert is_own_user(own.getsockname(), listener.getsockname())


def test_a_proxy_of_the_owners_does_not_make_its_clients_the_owner(server):
    for header in ("X-Forwarded-For", "Forwarded", "Via", "X-Real-IP"):
        assert requests.get(f"{server.url}/languages", headers={header: "127.0.0.1"}).status_code == 401
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as nginx:
        nginx.sendall(b"GET /languages HTTP/1.0\r\nHost: localhost\r\n\r\n")
        assert b" 401 " in nginx.recv(100)


def test_a_note_on_a_document_goes_to_its_client_and_not_to_the_log(server):
    content = "The red café sees a naïve dog.".encode("cp1252")
    answer = requests.post(f"{server.url}/documents", content, params=PAIR | {"name": "payroll.txt"})
    assert "café" in unquote(answer.headers["X-NMT-Notes"])
    assert not re.search("café|payroll", server.output())


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("translate", {"q": "dog", "target": "\ud800"}),
        ("v2/translate", {"text": "dog", "target_lang": "de", "source_lang": "\ud800"}),
        ("v2/glossaries", PAIR | {"name": "\ud800", "entries": "a\tb"}),
        ("v3/glossaries", {"name": "a", "dictionaries": [PAIR | {"entries": "a\t\ud800"}]}),
        ("detect", {"q": "\ud800"}),
    ],
)
def test_half_a_surrogate_pair_in_any_field_is_refused(server, path, fields):
    answer = requests.post(f"{server.url}/{path}", json=fields)
    assert (answer.status_code, "broken character" in answer.text) == (400, True)


def test_work_ends_when_its_client_leaves(server):
    before, paragraphs = metric(server, "nmt_segments_total"), 200_000
    document = "".join(f"{source}\n\n" for source, _ in toy_pairs(paragraphs)).encode()
    with sending(server, "/documents?name=a.txt&source_lang=en&target_lang=de", document):
        wait_for(lambda: metric(server, "nmt_segments_total") > before)
    time.sleep(2)
    done = metric(server, "nmt_segments_total")
    time.sleep(1)
    assert metric(server, "nmt_segments_total") == done < before + paragraphs
    assert "Traceback" not in server.output()


def test_a_client_that_stalls_does_not_hold_up_a_stop(project):
    with api(project) as server, sending(server, "/translate", b'{"q": ', length=100) as stalled:
        requests.get(f"{server.url}/health").raise_for_status()
        server.terminate()
        assert server.wait(15) == 0
        assert b" 408 " in stalled.recv(100)
