"""Aligned files, folders, globs and archives."""

import gzip
import hashlib
import io
import tarfile
import zipfile
from pathlib import Path

import pytest
from corpora import read
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.dataset import DATASETS

from nmt.command import main
from nmt.engine.formats.base import decoding
from nmt.pipeline.corpus.sources.raw import RawManifest, gather
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.presets import load_preset
from nmt.system.errors import NmtError


def tar(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


LINE = st.text('aß語 \r\x85\u2028\x0c\t"', max_size=8).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(LINE, LINE), min_size=1, max_size=30), st.integers(40, 90))
def test_lines_stay_aligned_across_block_boundaries(tmp_path_factory, pairs, block_bytes):
    folder = tmp_path_factory.mktemp("aligned")
    for side in (0, 1):
        (folder / str(side)).write_bytes("".join(f"{pair[side]}\r\n" for pair in pairs).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_BYTES", block_bytes)
        found = read(folder / "0", folder / "1")
    assert [[side.split() for side in pair] for pair in found] == [[side.split() for side in pair] for pair in pairs]


def test_pairs_prints_nothing_of_sides_of_unequal_length(save, capsys):
    command = ["pairs", str(save("a", "1\n2\t2\n")), str(save("b", "x\ny\n\n")), "--source-lang=en", "--target-lang=de"]
    assert main(command) == 0
    assert capsys.readouterr().out == "1\tx\n2 2\ty\n"
    save("b", "x\ny\nz\n")
    assert main(command) == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert "has 2 lines, but" in err


MIXED = {
    "README.md": "About\tthis\n",
    "a.tsv": "one\teins\n",
    "de/b.txt": "zwei\n",
    "en/b.txt": "two\n",
    "news.de-en.de": "drei\n",
    "news.de-en.en": "three\n",
    "news.fr-en.fr": "trois\n",
    "z-ref.deu.txt": "vier\n",
    "z-src.eng.txt": "four\n",
    "__MACOSX/._a.tsv": "junk\tjunk\n",
}


@pytest.mark.parametrize("pack", [None, tar, zipped])
def test_the_files_of_a_folder_or_an_archive_are_paired_by_name(save, tmp_path, capsys, pack):
    for name, text in MIXED.items():
        save(f"corpus/{name}", text)
    place = save("archive", pack(MIXED)) if pack else tmp_path / "corpus"
    assert read(place) == [("one", "eins"), ("two", "zwei"), ("three", "drei"), ("four", "vier")]
    assert "news.fr-en.fr" in capsys.readouterr().err
    assert read(place, members=["news.de-en.*"]) == [("three", "drei")]


def test_globs(save, tmp_path):
    for name, text in {"1.a": "one", "1.b": "eins", "2.a": "two", "2.b": "zwei", "x.tsv": "three\tdrei"}.items():
        save(name, text)
    assert read(tmp_path / "*.a", tmp_path / "*.b") == [("one", "eins"), ("two", "zwei")]
    assert read(tmp_path / "**/*.tsv") == [("three", "drei")]


def test_a_side_without_a_partner_is_refused(save, tmp_path):
    save("a.tsv", "one\teins\n")
    save("b.en", "two\n")
    with pytest.raises(NmtError, match=r"b\.en has no single partner"):
        read(tmp_path)


@pytest.mark.parametrize("pack", [tar, zipped])
def test_nothing_is_unpacked_under_a_members_own_name(save, tmp_path, pack):
    archive = save(
        "archive", pack({f"{tmp_path}/absolute.tsv": "a\tb\n", f"../../../../../..{tmp_path}/up.tsv": "a\tb\n"})
    )
    assert read(archive) == [("a", "b")] * 2
    assert list(tmp_path.iterdir()) == [archive]


@pytest.mark.parametrize("kind", ["gzip", "zip"])
def test_an_archive_that_unpacks_past_the_limit_is_refused(save, kind):
    block = b"a\tb\n" * 2**20
    content = gzip.compress(block) * 500 if kind == "gzip" else zipped({"a.tsv": block * 70})
    with pytest.raises(NmtError, match="unpacks to more than the limit"):
        read(save("huge", content))


def test_the_wmt_presets_read_archives_of_the_real_layout(save, tmp_path, monkeypatch):
    monkeypatch.setenv("NMT_MIRROR", str(tmp_path / "mirror"))
    data = load_preset("wmt14-base")[0].data.model_dump()
    layouts = {
        "training-parallel-europarl-v7.tgz": "training/europarl-v7",
        "training-parallel-commoncrawl.tgz": "commoncrawl",
        "training-parallel-nc-v11.tgz": "training-parallel-nc-v11/news-commentary-v11",
    }
    for corpus in data["train"]:
        name = corpus["files"][0]["url"].rpartition("/")[2]
        texts = {"de-en.de": "eins\nzw\rei\n", "de-en.en": "one\ntwo\n", "de-en.annotation": "", "cs-en.en": "other\n"}
        content = tar({f"{layouts[name]}.{ending}": text for ending, text in texts.items()})
        save(f"mirror/{name}", content)
        corpus["files"][0]["sha256"] = hashlib.sha256(content).hexdigest()
    for name in ("wmt13", "wmt14", "wmt14/full"):
        dataset = DATASETS[name]
        members = zip(dataset.langpairs["en-de"], ("A & B", "A und B"), strict=True)
        content = tar({member: f'<doc docid="d">\n<seg id="1">{text}</seg>\n</doc>\n' for member, text in members})
        save(f"mirror/{dataset.data[0].rpartition('/')[2]}", content)
        monkeypatch.setattr(dataset, "md5", [hashlib.md5(content).hexdigest()])
        monkeypatch.setattr(dataset, "_outdir", str(tmp_path / "no cache"))

    gather(Params(data=data), Project(tmp_path, home=Path()))
    corpora = RawManifest.load(tmp_path / "data/raw/manifest.json").corpora
    found = [next(corpus.chunks(tmp_path / "data/raw")).select("source", "target").rows() for corpus in corpora]
    assert found == [[("A & B", "A und B")]] * 3 + [[("one", "eins"), ("two", "zw ei")]] * 3


def test_an_unknown_test_set_gets_the_near_name():
    with pytest.raises(NmtError, match="Did you mean wmt14/full"):
        read(sacrebleu="wmt14/ful")


def test_two_globs_are_matched_by_name_and_not_by_order(save, tmp_path):
    for name in ("news.en", "news.de", "news.dev.en", "news.dev.de", "en/a.txt", "en/b.txt", "de/b.txt", "de/c.txt"):
        save(name, name)
    assert set(read(tmp_path / "*.en", tmp_path / "*.de")) == {("news.en", "news.de"), ("news.dev.en", "news.dev.de")}
    with pytest.raises(NmtError, match=r"a\.txt has no single partner"):
        read(tmp_path / "en", tmp_path / "de")


def test_metadata_and_other_languages_in_an_archive_are_not_pairs(save):
    members = {
        "Books.de-en.en": "one\n",
        "Books.de-en.de": "eins\n",
        "Books.de-en.xml": "<cesAlign/>",
        "Books.de-en.ids": "a.xml\tb.xml\n",
        "meta.json": '{\n"size": 1}',
        "en-fr.tsv": "Hello\tBonjour\n",
        "fr/LC_MESSAGES/app.po": 'msgid "Yes"\nmsgstr "Oui"\n',
        "en/tour-de-france.txt": "two\n",
        "de/tour-de-france.txt": "zwei\n",
    }
    assert read(save("opus.zip", zipped(members))) == [("one", "eins"), ("two", "zwei")]


def test_two_tables_are_not_taken_for_two_sides(save):
    with pytest.raises(NmtError, match="holds both sides"):
        read(save("1.tsv", "Hello\tHallo\n"), save("2.tsv", "Yes\tJa\n"))
