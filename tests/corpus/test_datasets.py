"""Public corpora by name. The archives are in OPUS's layout, and served on loopback."""

import io
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest
from projects import Project, toy_pairs

from nmt.pipeline.corpus.sources.datasets import index_file

LANGUAGES = "--source-lang", "en", "--target-lang", "de"
CORPORA = [("Books", "v1"), ("Europarl", "v8"), ("Europarl", "v10"), ("WMT-News", "v2019")]


def write_archive(folder, corpus, version, pairs):
    (folder := folder / f"OPUS-{corpus}" / version / "moses").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("README", "About this corpus\n")
        for language, lines in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
            archive.writestr(f"{corpus}.de-en.{language}", "".join(f"{line}\n" for line in lines))
    (folder / "de-en.txt.zip").write_bytes(content.getvalue())


@pytest.fixture
def opus(tmp_path, monkeypatch):
    """The variables under which nmt has an index of four corpora, whose files all have the same name."""
    for seed, (corpus, version) in enumerate(CORPORA):
        write_archive(tmp_path / "opus", corpus, version, toy_pairs(300 + seed, seed))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "opus")) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        rows = [
            {
                "name": f"OPUS-{corpus.lower().replace('-', '_')}-{version}-deu-eng",
                "corpus": f"OPUS-{corpus.lower().replace('-', '_')}",
                "version": version,
                "first": "deu",
                "second": "eng",
                "urls": [f"http://127.0.0.1:{host.server_port}/OPUS-{corpus}/{version}/moses/de-en.txt.zip"],
                "members": ["*.de", "*.en"],
                "kind": "txt",
                "columns": [],
            }
            for corpus, version in CORPORA
        ]
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        index_file().parent.mkdir(parents=True)
        pl.DataFrame(rows).write_parquet(index_file())
        yield {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        host.shutdown()


def sizes(project):
    return [corpus["pairs"] for corpus in project.json("data/raw/manifest.json")["corpora"][:2]]


def test_the_list_has_the_newest_version_first_and_marks_test_sets(opus, tmp_path):
    lines = Project(tmp_path).run("nmt", "corpora", *LANGUAGES, env=opus).splitlines()
    listed = [(line.split()[0], "test set" in line) for line in lines if line.startswith("OPUS")]
    assert listed == [
        ("OPUS-books-v1-deu-eng", False),
        ("OPUS-europarl-v10-deu-eng", False),
        ("OPUS-europarl-v8-deu-eng", False),
        ("OPUS-wmt_news-v2019-deu-eng", True),
    ]


def test_a_misspelt_name_gets_the_nearest(opus, tmp_path):
    command = "nmt", "init", "project", *LANGUAGES, "--train", "dataset:OPUS-europal-v8-deu-eng"
    assert "The nearest are OPUS-europarl-v8-deu-eng" in Project(tmp_path).run(*command, env=opus, fails=True)


def test_files_of_one_name_stay_apart_in_the_cache_and_the_mirror_and_a_changed_one_is_refused(opus, tmp_path):
    names = ["--train=dataset:OPUS-books-v1-deu-eng", "--train=dataset:OPUS-europarl-v8-deu-eng"]
    Project(tmp_path).run("nmt", "init", "project", *LANGUAGES, *names, env=opus)
    project = Project(tmp_path / "project")
    project.run("nmt", "stage", "download", env=opus)
    assert sizes(project) == [300, 301]
    (first,) = project.root.glob("data/raw/train/books-v1/*.parquet")
    assert pl.read_parquet(first).select("source", "target").rows() == list(toy_pairs(300))
    assert len(project.json("corpora.lock")["sha256"]) == 2

    (tmp_path / "opus").rename(tmp_path / "mirror")
    (project.root / ".nmt").rename(tmp_path / "downloaded")
    mirrored = opus | {"NMT_MIRROR": str(tmp_path / "mirror")}
    project.run("nmt", "stage", "download", env=mirrored)
    assert sizes(project) == [300, 301]

    write_archive(tmp_path / "mirror", "Books", "v1", toy_pairs(50))
    assert "corpora.lock has recorded" in project.run("nmt", "stage", "download", env=mirrored, fails=True)
    assert sizes(project) == [300, 301]


@pytest.mark.integration
def test_mtdatas_own_index_is_read(tmp_path):
    listed = Project(tmp_path).run("nmt", "corpora", *LANGUAGES, env={"XDG_CACHE_HOME": str(tmp_path)})
    marks = {line.split()[0]: "test set" in line for line in listed.splitlines()}
    assert (marks["OPUS-europarl-v8-deu-eng"], marks["Statmt-newstest_deen-2014-deu-eng"]) == (False, True)
