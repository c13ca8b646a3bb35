"""Downloads from a local server that misbehaves."""

import base64
import gzip
import hashlib
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import tenacity

from nmt.pipeline.corpus.sources import download
from nmt.pipeline.corpus.sources.download import Checksum, TransientError, fetch
from nmt.system.errors import NmtError

CONTENT = gzip.compress(random.Random(0).randbytes(100_000), mtime=0)
RIGHT = Checksum("sha256", hashlib.sha256(CONTENT).hexdigest())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.faults.pop(0) if self.server.faults else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        content, tag = (CONTENT[::-1], '"old"') if fault in ("other file", "other file, cut") else (CONTENT, '"new"')
        self.server.logins.append(self.headers.get("Authorization"))
        if fault == "ignores range" or (self.headers.get("If-Range", tag) != tag and fault != "ignores if-range"):
            start = 0
        if isinstance(fault, int):
            return self.answer(fault, b"", {"Location": "/moved", **self.server.extra})
        if fault == "login page":
            return self.answer(200, b"<!DOCTYPE html><p>Log in", {"Content-Type": "text/html"})
        headers = {"ETag": tag, "Content-Encoding": "gzip"} if self.server.tags else {}
        if start:
            start += 7 * (fault == "wrong range")
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        sent = 10_000 if fault in ("cut", "stalls", "other file, cut") else None
        self.answer(206 if start else 200, content[start:], headers, sent)
        time.sleep(fault == "stalls")
        return None

    def answer(self, status, body, headers, sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(download, "TRIES", 3)
    monkeypatch.setattr(download, "BACKOFF", tenacity.wait_none())
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.7)
    monkeypatch.delenv("NMT_MIRROR", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.starts, server.tags = [], [], True
        server.logins, server.extra = [], {}
        server.url = f"http://127.0.0.1:{server.server_port}/corpus.gz"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("checksum", [RIGHT, None])
@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        ([302], [0, 0]),
        ([503, 429], [0, 0, 0]),
        (["cut"] * 4, [0, 10_000, 20_000, 30_000, 40_000]),
        (["stalls"], [0, 10_000]),
        (["cut", "ignores range"], [0, 10_000]),
        (["cut", "wrong range"], [0, 10_000, 0]),
        (["cut", 416], [0, 10_000, 0]),
        (["other file, cut"], [0, 10_000]),
        (["other file, cut", "ignores if-range"], [0, 10_000, 0]),
    ],
)
def test_passing_faults_end_in_the_right_bytes(server, tmp_path, checksum, faults, starts):
    server.faults = list(faults)
    assert fetch(server.url, checksum, tmp_path).read_bytes() == CONTENT
    assert server.starts == starts


@pytest.mark.parametrize(("checksum", "starts"), [(RIGHT, [0, 10_000, 0]), (None, [0, 0])])
def test_parts_of_two_files_are_never_joined_even_without_an_etag(server, tmp_path, checksum, starts):
    server.faults, server.tags = ["other file, cut"], False
    assert fetch(server.url, checksum, tmp_path).read_bytes() == CONTENT
    assert server.starts == starts


def test_an_interrupted_download_is_not_done_and_resumes_and_then_is_kept(server, tmp_path):
    server.faults = ["cut", 500, 500]
    with pytest.raises(TransientError, match=r"500.*NMT_MIRROR"):
        fetch(server.url, RIGHT, tmp_path)
    for _ in range(2):
        assert fetch(server.url, RIGHT, tmp_path).read_bytes() == CONTENT
    assert server.starts == [0, 10_000, 10_000, 10_000]


@pytest.mark.parametrize(
    ("faults", "checksum", "message"),
    [
        ([404], RIGHT, "404"),
        ([401], RIGHT, "a login or token is missing"),
        ([302] * 31, RIGHT, "circle"),
        (["other file"], RIGHT, "Wrong checksum"),
        (["login page"], None, "a web page"),
    ],
)
def test_a_lasting_fault_is_not_retried_or_kept(server, tmp_path, faults, checksum, message):
    server.faults = list(faults)
    with pytest.raises(NmtError, match=message) as refusal:
        fetch(server.url.replace("//", "//me:secret@"), checksum, tmp_path)
    assert "secret" not in str(refusal.value)
    assert len(server.starts) == len(faults)
    assert fetch(server.url.replace("//", "//me:secret@"), checksum, tmp_path).read_bytes() == CONTENT


def test_a_mirror_is_searched_by_name_and_checksum_before_the_network(server, save, tmp_path, monkeypatch):
    save("first/corpus.gz", b"another corpus of the same name")
    good = save("second/deep/corpus.gz", CONTENT)
    monkeypatch.setenv("NMT_MIRROR", f"{tmp_path}/absent:{tmp_path}/first:{tmp_path}/second")
    assert fetch(server.url, RIGHT, tmp_path / "cache") == good
    assert server.starts == []


def test_retry_after_is_obeyed_up_to_a_limit(server, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr(tenacity.nap, "time", SimpleNamespace(sleep=pauses.append))
    server.faults, server.extra = [429], {"Retry-After": 17}
    fetch(server.url, RIGHT, tmp_path)
    assert pauses == [17]
    server.faults, server.extra = [503], {"Retry-After": 3600}
    with pytest.raises(TransientError, match="asks to wait 60 minutes"):
        fetch(server.url, None, tmp_path)


def test_a_file_that_was_packed_for_the_journey_has_its_own_checksum(server, tmp_path):
    plain = gzip.decompress(CONTENT)
    assert fetch(server.url, Checksum("sha256", hashlib.sha256(plain).hexdigest()), tmp_path).read_bytes() == plain


def test_a_login_comes_from_the_environment_or_from_netrc(server, save, tmp_path, monkeypatch):
    url = server.url.replace("//", "//me:$PASSWORD@")
    with pytest.raises(NmtError, match="needs the variable PASSWORD"):
        fetch(url, None, tmp_path)
    monkeypatch.setenv("PASSWORD", "p@ss/word")
    fetch(url, None, tmp_path)
    monkeypatch.setenv("NETRC", str(save("netrc", "machine 127.0.0.1 login me password p@ss/word")))
    fetch(server.url, None, tmp_path)
    assert server.logins == [f"Basic {base64.b64encode(b'me:p@ss/word').decode()}"] * 2
