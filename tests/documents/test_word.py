"""Word's documents."""

import io
import re
import zipfile

import pytest
from engines import bad_model, engine, translated, unchanged
from lxml import etree
from samples import MANUAL, docx, members_of, paragraph, run

import nmt
from nmt.engine.translation.documents import Summary, translate_file
from nmt.system.errors import NmtError


def texts(xml):
    return re.findall(r"<w:t[ >][^<]*?>?([^<>]*)</w:t>", xml)


def test_runs_are_merged_and_every_part_is_translated(save):
    before, after = members_of(MANUAL), members_of(translated(save("a.docx", MANUAL)))
    body = after["word/document.xml"]
    assert texts(body) == ["Öffne die ", "Datei", "Hilfe", " jetzt ", "the", "Eine", "Dateien", "jetzt", "die Dateien"]
    assert run("Datei", "<w:b/>") + '<w:r><w:footnoteReference w:id="2"/></w:r>' in body
    assert re.search('<w:hyperlink r:id="hyperlink"><w:r><w:t [^>]*>Hilfe</w:t></w:r></w:hyperlink>', body)
    assert (texts(after["word/header1.xml"]), texts(after["word/footnotes.xml"])) == (["Hilfe"], ["die Datei"])
    assert list(after) == list(before)
    assert [name for name in before if before[name] != after[name]] == [
        "word/document.xml",
        "word/header1.xml",
        "word/footnotes.xml",
    ]
    assert unchanged(save("a.docx", MANUAL)) == MANUAL


@pytest.mark.parametrize("seed", range(8))
def test_no_model_can_break_the_document(save, seed):
    def structure(content):
        root = etree.fromstring(members_of(content)["word/document.xml"])
        assert not root.findall(".//{*}r/{*}r")
        names = ("hyperlink", "footnoteReference", "fldChar", "instrText", "tab", "p")
        return [[sorted(each.values()) for each in root.iter(f"{{*}}{name}")] for name in names]

    done = translate_file(
        save("a.docx", MANUAL), "a.docx", ("en", "de"), engine(bad_model(seed)).translate_units, Summary()
    )
    assert structure(done) == structure(MANUAL)


def test_two_documents_are_a_corpus_only_with_the_same_paragraphs(save):
    english, german = save("en.docx", MANUAL), save("de.docx", translated(save("a.docx", MANUAL)))
    found = list(nmt.read_corpus(english, german, source_lang="en", target_lang="de"))
    assert (found[0], found[-1], len(found)) == (("Open the file", "Öffne die Datei"), ("the file", "die Datei"), 7)
    with pytest.raises(NmtError, match="differ in their layout from 'Help now '"):
        list(nmt.read_corpus(english, save("de.docx", docx(paragraph("Auf"))), source_lang="en", target_lang="de"))


def test_a_zip_bomb_is_refused(save):
    content = io.BytesIO(MANUAL)
    with (
        zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/media/a", "w") as file,
    ):
        for _ in range(290):
            file.write(bytes(2**20))
    with pytest.raises(NmtError, match="more than the limit"):
        translated(save("a.docx", content.getvalue()))
