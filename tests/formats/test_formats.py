"""Every format, saved in every way, gives the same pairs."""

import bz2
import csv
import gzip
import io
import json
import lzma
import shutil
import subprocess
import unicodedata
from collections import Counter
from xml.sax.saxutils import escape

import openpyxl
import polars as pl
import polib
import pytest
from backports import zstd
from corpora import read

from nmt.system.errors import NmtError

PAIRS = [
    ("Good morning, Tom", "Guten Morgen, Tom"),
    ('"Stop; now', '"Halt; jetzt'),
    ("NA", "null"),
    ("007", "Größe für 5 € & <mehr>"),
    ('%s of {name}"', '%s von {name}"'),
]


def tsv(pairs):
    return "".join(f"{source}\t{target}\n" for source, target in pairs)


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def tmx(units, header=""):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4"><header {header}/><body>\n{units}</body></tmx>\n'
    )


def unit(*variants, attribute="xml:lang"):
    return "<tu>" + "".join(f'<tuv {attribute}="{tag}"><seg>{text}</seg></tuv>' for tag, text in variants) + "</tu>\n"


def sides(template, pairs):
    return "".join(template.format(escape(source), escape(target), n=n) for n, (source, target) in enumerate(pairs))


XLIFF_1 = '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><file source-language="en-US" target-language="de">'
XLIFF_2 = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de-DE"><file>'
BOTH = "<source>{}</source><target>{}</target>"
WRITERS = {
    "plain.tsv": tsv,
    "excel.txt": lambda pairs: table([("English", "German"), *pairs], delimiter="\t"),
    "comma.csv": table,
    "titled.csv": lambda pairs: table(
        [("Export", "", ""), (), ("id", "DE", "en-US"), ("", "", ""), *((1, de, en) for en, de in pairs)], delimiter=";"
    ),
    "flat.jsonl": lambda pairs: "".join(
        json.dumps({"de": de, "en": en}, ensure_ascii=False) + "\n" for en, de in pairs
    ),
    "hub.json": lambda pairs: "".join(json.dumps({"translation": {"en": en, "de": de}}) + "\n" for en, de in pairs),
    "array.json": lambda pairs: json.dumps([{"source": en, "target": de} for en, de in pairs], indent=1),
    "new.tmx": lambda pairs: tmx(sides(unit(("fr", "x"), ("EN-us", "{}"), ("de-DE", "{}")), pairs)),
    "old.xml": lambda pairs: tmx(sides(unit(("en", "{}"), ("de", "{}"), attribute="lang"), pairs)),
    "one.xlf": lambda pairs: f"{XLIFF_1}<body>{sides(f'<trans-unit>{BOTH}</trans-unit>', pairs)}</body></file></xliff>",
    "two.xlf": lambda pairs: f"{XLIFF_2}{sides(f'<unit><segment>{BOTH}</segment></unit>', pairs)}</file></xliff>",
    "de.po": lambda pairs: "\n".join(
        f'msgid "{polib.escape(en)}"\nmsgstr "{polib.escape(de)}"\n' for en, de in [("", "Language: de\n"), *pairs]
    ),
    "wmt.xml": lambda pairs: "<dataset>{}</dataset>".format(
        sides(
            '<doc><src lang="en"><seg id="{n}">{}</seg></src><ref lang="de"><seg id="{n}">{}</seg></ref></doc>', pairs
        )
    ),
}
SAVERS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zstd": lambda text: zstd.compress(text.encode()),
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("name", WRITERS)
def test_a_file_as_it_is_really_saved_gives_the_same_pairs(save, name, saver):
    assert read(save(name, SAVERS[saver](WRITERS[name](PAIRS)))) == PAIRS


@pytest.mark.parametrize("saver", SAVERS)
def test_aligned_files_too_whatever_their_names_claim(save, saver):
    files = [save(f"{side}.gz", SAVERS[saver]("".join(f"{pair[side]}\n" for pair in PAIRS))) for side in (0, 1)]
    assert read(*files) == PAIRS


@pytest.mark.parametrize("stray", ["\r", "\x85", "\u2028", "\x0c", "\t", "\n"])
@pytest.mark.parametrize("name", WRITERS)
def test_a_break_inside_a_segment_never_shifts_the_alignment(save, name, stray):
    path = save(name, WRITERS[name]([PAIRS[0], (f"one{stray}two", "eins"), *PAIRS[1:]]))
    if name == "plain.tsv" and stray in "\t\n":
        with pytest.raises(NmtError, match=r"plain.tsv:2: .*skip_bad_rows"):
            read(path)
    else:
        assert read(path) == [PAIRS[0], ("one two", "eins"), *PAIRS[1:]]


def test_parquet_flat_and_nested(tmp_path):
    flat = pl.DataFrame(PAIRS, schema=["en", "de"], orient="row")
    flat.select("de", "en").write_parquet(tmp_path / "flat")
    flat.select(id=1, translation=pl.struct("de", "en")).write_parquet(tmp_path / "nested[1].parquet")
    assert read(tmp_path / "flat") == read(tmp_path / "nested[1].parquet") == PAIRS


def test_a_workbook_gives_cells_as_they_are_shown(tmp_path, capsys):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Strings")
    for row in [
        ["Glossary"],
        [],
        ["Key", "English (US)", "Deutsch"],
        *(["k", *pair] for pair in PAIRS),
        ["k", 7, "a\nb"],
    ]:
        sheet.append(row)
    sheet.cell(sheet.max_row, 2).number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [*PAIRS, ("007", "a b")]
    assert "'Sheet' is not read" in capsys.readouterr().err


def test_catalogs_give_plurals_and_defaults_and_count_the_rest(save, tmp_path):
    path = save(
        "a/de.po",
        'msgid ""\nmsgstr "Language: de_DE\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'
        'msgctxt "menu"\nmsgid "Open"\nmsgstr "Öff"\n"nen"\n\n'
        'msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "%d Datei"\nmsgstr[1] "%d Dateien"\n\n'
        '#, fuzzy\nmsgid "Guess"\nmsgstr "Geraten"\n\nmsgid "Todo"\nmsgstr ""\n\n#~ msgid "Old"\n#~ msgstr "Alt"\n\n'
        '#. Default: "Save"\nmsgid "label_save"\nmsgstr "Speichern"\n',
    )
    wanted, skipped = [("Open", "Öffnen"), ("%d file", "%d Datei"), ("%d files", "%d Dateien")], Counter()
    assert read(path, skipped=skipped) == [*wanted, ("Save", "Speichern")]
    assert skipped == {"fuzzy": 1, "untranslated": 1, "obsolete": 1}
    assert read(path, languages=("de", "en"))[0] == ("Öffnen", "Open")
    polib.pofile(str(path)).save_as_mofile(str(tmp_path / "a/de.mo"))
    assert set(read(tmp_path / "a/de.mo")) == {*wanted, ("label_save", "Speichern")}
    assert read(tmp_path / "a") == read(path)  # a compiled catalog beside its source is not read twice


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('Press <bpt i="1">&lt;b></bpt>OK<ept i="1">&lt;/b></ept> now', "Press OK now"),
        ("A <hi>very <hi>big</hi></hi> <!-- note -->dog", "A very big dog"),
        ("Hello <ph>%s</ph>, <ph>{name}</ph><ph>&lt;img/></ph>", "Hello %s, {name}"),
        ("R<ph>&amp;amp;</ph>D <ph>%zu</ph> <ph>$name</ph>", "R&D %zu $name"),
        ('the <mrk mtype="x-sdl-deleted">auto</mrk><mrk mtype="x-sdl-added">car</mrk>', "the car"),
        ("one<ph>&lt;br/></ph>two", "one two"),
        ('See <ph>&lt;img alt="<sub>the map</sub>"></ph> here', "See here"),
        ('<g id="1">Bold</g> <x id="2"/> <x equiv-text="{count}"/> <mrk>items</mrk>', "Bold {count} items"),
        ("<![CDATA[1 < 2]]>&#x1E;ok", "1 < 2 ok"),
    ],
)
def test_inline_markup_goes_and_its_text_stays(save, segment, text):
    assert read(save("a.tmx", tmx(unit(("en", segment), ("de", "x"))))) == [(text, "x")]


def test_omegats_tags_are_markup_only_in_its_own_memories(save):
    units = unit(("en", "Type &lt;g0>java&lt;/g0> &lt;x1/> now"), ("de", "x"))
    assert read(save("a.tmx", tmx(units, 'creationtool="OmegaT"')))[0][0] == "Type java now"
    assert read(save("a.tmx", tmx(units)))[0][0] == "Type <g0>java</g0> <x1/> now"


def test_xliff_suggestions_are_not_translations(save):
    units = "<trans-unit><source>A</source><alt-trans><target>maybe</target></alt-trans></trans-unit>"
    path = save("a.xlf", f"{XLIFF_1}{units}<trans-unit>{BOTH.format('B', 'b')}</trans-unit></file></xliff>")
    assert read(path) == [("B", "b")]
    assert read(path, languages=("de", "en")) == [("b", "B")]


@pytest.mark.parametrize("doctype", ['[<!ENTITY x SYSTEM "{}">]', 'SYSTEM "{}"'])
def test_outside_entities_are_never_resolved(save, doctype):
    outside = save("outside.dtd", '<!ENTITY x "secret">' if doctype.startswith("SYSTEM") else "secret")
    content = tmx(unit(("en", "a &x;"), ("de", "b"))).replace("<tmx", f"<!DOCTYPE tmx {doctype.format(outside)}><tmx")
    with pytest.raises(NmtError, match=r"a\.tmx:3: ") as refusal:
        read(save("a.tmx", content))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "pairs"),
    [
        ("a\tb\tcredit\nc\td\tcredit\n", [("a", "b"), ("c", "d")]),
        (
            '"Hello\tHallo\nnext\tweiter\nbye"\ttschüss\n',
            [('"Hello', "Hallo"), ("next", "weiter"), ('bye"', "tschüss")],
        ),
        ('"Yes."\t"Ja."\nNo\tNein\n', [('"Yes."', '"Ja."'), ("No", "Nein")]),
        ('"Yes"\t"Ja"\n"No"\t"Nein"\n', [("Yes", "Ja"), ("No", "Nein")]),
        ("English\tEnglisch\nGerman\tDeutsch\n", [("English", "Englisch"), ("German", "Deutsch")]),
        ('Hi\t"Hallo\nWorld"\tWelt\n', [("Hi", '"Hallo'), ('World"', "Welt")]),
        ("Report\t\n\t\ndog\tHund\n", [("dog", "Hund")]),
        ("Languages:\tEnglish\tGerman\nEnglish\tGerman\tNotes\ndog\tHund\tok\n", [("dog", "Hund")]),
        ("en_id\tde_id\tGerman [de]\tEnglish - United States\n1\t2\tHund\tdog\n", [("dog", "Hund")]),
        ("source\tde\ten\nweb\tHund\tdog\n", [("dog", "Hund")]),
        ("en_comment\ten\tde\nnote\tdog\tHund\n", [("dog", "Hund")]),
    ],
)
def test_tsv_quotes_and_headers(save, content, pairs):
    assert read(save("a.tsv", content)) == pairs


REFERENCES = "".join(f'<ref lang="de" translator="{who}"><seg id="1">{who}</seg></ref>' for who in "AB")
AMBIGUOUS = [
    ("a.csv", "a,b;c\nd,e;f\n", "`delimiter`", {"delimiter": ";"}, ("a,b", "c")),
    ("a.csv", "id,text,notes\n1,a,b\n", "`columns`", {"columns": ["text", "notes"]}, ("a", "b")),
    ("a.csv", "en-US,en-GB,de\na,b,c\n", "could each be en", {"columns": [2, 3]}, ("b", "c")),
    ("a.csv", 'en,de\n"Look" now,b\n', "a.csv:2: .*`quoted: false`", {"quoted": False}, ('"Look" now', "b")),
    ("a.csv", "en,de\nYes, sir,Ja\na,b\n", "a.csv:2: 3 cells", {"skip_bad_rows": True}, ("a", "b")),
    ("a.csv", "List, March\na;b, c\nd;e, f\n", "`delimiter`", {"delimiter": ";"}, ("a", "b, c")),
    ("a.tsv", "en\tde\tnote\nHi\tyou\tHallo\t\na\tb\t\n", "a.tsv:2: 4 cells", {"skip_bad_rows": True}, ("a", "b")),
    ("a.tsv", "a\t\tb\n", "column 2, which would be the target, is empty", {"columns": [1, 3]}, ("a", "b")),
    ("a.tsv", "en\tfr\na\tb\n", "`header: false`", {"header": False}, ("en", "fr")),
    ("a.txt", "Yes, sir\nNo, sir\n", "only one column", {"delimiter": ","}, ("Yes", "sir")),
    ("a.jsonl", '{"q": "a", "r": 1.50}\n', "a.jsonl:1: .*`columns`", {"columns": ["q", "r"]}, ("a", "1.50")),
    (
        "a.tsv",
        "a\tb\nsize\tGröße für\n".encode("mac_roman"),
        "a.tsv:2: .*`encoding`",
        {"encoding": "mac_roman"},
        ("a", "b"),
    ),
    (
        "a.tmx",
        tmx(unit(("en-US", "a"), ("en-GB", "b"), ("de", "c"))),
        "a.tmx:3: .*`source_lang`",
        {"languages": ("en-GB", "de")},
        ("b", "c"),
    ),
    (
        "a.xml",
        f'<dataset><doc><src lang="en"><seg id="1">a</seg></src>{REFERENCES}</doc></dataset>',
        "`translator`",
        {"translator": "B"},
        ("a", "B"),
    ),
]


@pytest.mark.parametrize(("name", "content", "message", "hint", "first"), AMBIGUOUS)
def test_an_ambiguous_file_names_the_parameter_that_settles_it(save, name, content, message, hint, first):
    with pytest.raises(NmtError, match=message):
        read(save(name, content))
    assert read(save(name, content), **hint)[0] == first


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "", "holds no en-de pairs"),
        ("a.tsv", "ä\tö\n".encode() + b"b\t\xfc\n", "a.tsv:2: not valid utf-8"),
        ("a.tsv", "a\tb\n" + "x" * 2**21, "a.tsv:2: longer than the limit"),
        ("a.jsonl", '{"en": "a", "de": "b"}\n{"en": "a\n', "a.jsonl:2: not valid JSON"),
        ("a.jsonl", '{"en": "\\ud800", "de": "b"}\n', "a.jsonl:1: a broken character"),
        ("a.tmx", tmx(unit(("en", "a"), ("de", "b")))[:-10], r"a.tmx:\d: not well-formed"),
        ("a.tmx", tmx(unit(("en", "a"), ("fr", "b"))), "Its languages are en, fr"),
        ("a.po", 'msgid "a"\nmsgstr "cut', "a.po:2: a string is not closed"),
        ("a.parquet", b"PAR1 cut", "not a readable Parquet file"),
        ("a.mo", b"\xde\x12\x04\x95\0", "not a readable MO file"),
        ("a.gz", gzip.compress(b"a\tb\n" * 999)[:-9], "damaged or cut short"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "neither text nor a format"),
    ],
    ids=range(12),
)
def test_a_broken_file_is_refused(save, name, content, message):
    with pytest.raises(NmtError, match=message):
        read(save(name, content))


def test_windows_1252_is_not_guessed_for_other_scripts(save):
    path = save("a.tsv", "a big dog barks\tсобака\n".encode("cp1251"))
    with pytest.raises(NmtError, match="`encoding`"):
        read(path, languages=("en", "ru"))
    assert read(path, languages=("en", "ru"), encoding="cp1251") == [("a big dog barks", "собака")]


def test_french_punctuation_in_windows_1252_is_not_taken_for_utf_8(save):
    text = "«\u00a0café\u00a0»"
    assert read(save("a.tsv", f"a cup of coffee\t{text}\n".encode("cp1252")), languages=("en", "fr"))[0][1] == text


def test_a_segmented_xliff_unit_gives_only_its_translated_segments(save):
    marks = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'
    parts = f"<seg-source>{marks.format('One.', 'Two.')}</seg-source><target>{marks.format('Eins.', '')}</target>"
    path = save("a.xlf", f"{XLIFF_1}<trans-unit><source>One. Two.</source>{parts}</trans-unit></file></xliff>")
    assert read(path) == [("One.", "Eins.")]


def test_plurals_follow_the_catalogs_own_rule(save):
    header = 'msgid ""\nmsgstr "Plural-Forms: nplurals=4; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : 3;\\n"\n\n'
    forms = "".join(f'msgstr[{index}] "{form}"\n' for index, form in enumerate(["zero", "one", "two", "few"]))
    path = save("ar.po", f'{header}msgid "file"\nmsgid_plural "files"\n{forms}')
    assert read(path, languages=("en", "ar")) == [("file", "one"), ("files", "few")]


def test_records_that_name_their_own_languages_are_turned_or_left_out(save):
    records = [{"source_lang": a, "target_lang": b, "source": a, "target": b} for a, b in (("de", "en"), ("en", "fr"))]
    assert read(save("a.jsonl", "\n".join(map(json.dumps, records)))) == [("en", "de")]


def test_the_real_files(shared):
    news = read(shared / "newstest/newstest2014.en", shared / "newstest/newstest2014.de")
    sgml = read(shared / "formats/newstest2014-deen-src.en.sgm", shared / "formats/newstest2014-deen-ref.de.sgm")
    assert len(sgml) == 3003
    assert sorted(" ".join(pair).split() for pair in sgml) == sorted(" ".join(pair).split() for pair in news)
    assert len(read(shared / "newstest/newstest2009.en", shared / "newstest/newstest2009.de")) == 2525
    assert len(read(shared / "multi30k/train.en.gz", shared / "multi30k/train.de.gz")) == 29_000
    assert len(read(shared / "ntrex", languages=("en", "ja"))) == 1997
    tatoeba = read(shared / "tatoeba/deu-eng.zip")
    assert len(tatoeba) == 169_197
    assert ('"Look," she said.', '"Schau!" sagte sie.') in tatoeba
    memory = read(shared / "formats/omegat-en-de.tmx")
    assert len(memory) == 10_720
    assert ("$ java -version", "$ java -version") in memory


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (r"<ph>\t</ph>", "a b"),
        (r"<ph>{\line}</ph>", "a b"),
        ("<ph>&lt;w:tab/></ph>", "a b"),
        ('<ph>&lt;br class="wide"></ph>', "a b"),
        ("<ph>&lt;text:s/></ph>", "a b"),
        ('<x ctype="x-tab"/>', "a b"),
        ('<ph>&lt;mq:ch val=" " /></ph>', "a b"),
        ("<ph>&lt;span></ph>", "ab"),
        ('<ph>&lt;mq:rxt displaytext="x" val="%s" /></ph>', "a%sb"),
        ('<x id="INTERPOLATION_1"/>', "a{INTERPOLATION_1}b"),
        ('<ph equiv="INTERPOLATION" disp="{{ n > 1 }}"/>', "a{{ n > 1 }}b"),
        ('<mrk xmlns:mq="MQXliff" mtype="x-mq-tc" mq:tctype="del"> not </mrk>', "ab"),
    ],
)
def test_a_code_stands_for_a_space_a_placeholder_or_nothing(save, code, text):
    assert read(save("a.tmx", tmx(unit(("en", f"a{code}b"), ("de", "x"))))) == [(text, "x")]


def test_text_inside_a_code_is_counted(save):
    skipped = Counter()
    read(save("a.tmx", tmx(unit(("en", "a<ph><sub>note</sub></ph>"), ("de", "x")))), skipped=skipped)
    assert skipped == {"texts inside codes": 1}


SEGMENTED = (
    '<trans-unit><source>A</source><seg-source><mrk mtype="seg" mid="1">A</mrk></seg-source>'
    '<target><mrk mtype="seg" mid="1">a</mrk></target><seg-defs><seg id="1" {}/></seg-defs></trans-unit>'
)
STATED = '<trans-unit xmlns:mq="MQXliff" {}><source>A</source><target {}>a</target></trans-unit>'


@pytest.mark.parametrize(
    ("content", "finished"),
    [
        (STATED.format("", 'state="new"'), False),
        (STATED.format("", 'state="needs-review-translation" state-qualifier="mt-suggestion"'), False),
        (STATED.format("", 'state-qualifier="rejected-inaccurate"'), False),
        (STATED.format('mq:status="PreTranslated" mq:percent="85"', ""), False),
        (SEGMENTED.format('conf="Draft" origin="mt"'), False),
        (f'<unit><segment state="initial">{BOTH.format("A", "a")}</segment></unit>', False),
        (STATED.format("", 'state="needs-review-translation"'), True),
        (STATED.format('approved="yes"', 'state-qualifier="fuzzy-match"'), True),
        (STATED.format("", 'state="translated" state-qualifier="fuzzy-match"'), True),
        (STATED.format('mq:status="PreTranslated" mq:percent="101"', ""), True),
        (SEGMENTED.format('conf="Translated" origin="mt"'), True),
    ],
)
def test_unfinished_xliff_targets_are_counted_and_left_out(save, content, finished):
    path = save("a.xlf", f"{XLIFF_1}{content}<trans-unit>{BOTH.format('B', 'b')}</trans-unit></file></xliff>")
    skipped = Counter()
    assert read(path, skipped=skipped) == [("A", "a")] * finished + [("B", "b")]
    assert skipped == ({} if finished else {"unfinished": 1})
    assert read(path, keep_unfinished=True) == [("A", "a"), ("B", "b")]


def test_weblates_fuzzy_rows_are_left_out(save):
    path, skipped = save("a.csv", "location,source,target,id,fuzzy\nx,A,a,,True\nx,B,b,,False\n"), Counter()
    assert (read(path, skipped=skipped), skipped) == ([("B", "b")], {"fuzzy": 1})
    assert len(read(path, keep_unfinished=True)) == 2


@pytest.mark.parametrize(
    "second", ["en,de\nB,b", "\ufeffEN,DE\nB,b", '\ufeff"English","German"\nB,b', "de,en\nb,B", "id,de,en\n1,b,B"]
)
@pytest.mark.parametrize("first", ["en,de\n", ""])
def test_a_header_in_the_middle_of_joined_tables_is_no_pair(save, first, second):
    assert read(save("a.csv", first + "A,a\n" * 20 + second)) == [("A", "a")] * 20 + [("B", "b")]


@pytest.mark.parametrize(
    "keys", [("menu.open", "menu.close"), ("1", "2"), ("https://a.example/1", "https://a.example/2")]
)
def test_a_first_column_of_keys_is_not_taken_for_the_source(save, keys):
    path = save("a.tsv", "".join(f"{key}\tThe door\tDie Tür\n" for key in keys))
    with pytest.raises(NmtError, match=r"a.tsv:1: column 1 holds keys.*`columns`"):
        read(path)
    assert read(path, columns=[2, 3])[0] == ("The door", "Die Tür")


def test_the_numbered_header_and_index_of_pandas_are_not_text(save):
    assert (
        read(save("a.csv", ",0,1\n0,A,a\n1,B,b\n"))
        == read(save("b.csv", "0,1\nA,a\nB,b\n"))
        == [("A", "a"), ("B", "b")]
    )


@pytest.mark.parametrize(
    "entry",
    [
        '#comment\nmsgid "Size"\nmsgstr "Größe"',
        'msgid\n"Size"\nmsgstr\n"Größe"',
        'msgctxt"x" msgid"Size" msgstr"Größe" # why',
        r'msgid "Size" msgstr "Gr\303\266\xc3" "\x9f" "e"',
        '#~| msgid "x"\n#~ msgid "Old"\n#~ msgstr "Alt"\nmsgid "Size"\nmsgstr "Größe"',
    ],
)
def test_what_msgfmt_accepts_is_read(save, entry):
    assert read(save("de.po", entry)) == [("Size", "Größe")]


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext's msgfmt")
def test_compiled_messages_with_system_dependent_formats_are_read(save, tmp_path):
    path = save("de.po", '#, c-format\nmsgid "%<PRIu64> files"\nmsgstr "%<PRIu64> Dateien"\n\nmsgid "a"\nmsgstr "b"\n')
    subprocess.run(["msgfmt", path, "-o", tmp_path / "de.mo"], check=True)
    assert sorted(read(tmp_path / "de.mo")) == [("%<PRIu64> files", "%<PRIu64> Dateien"), ("a", "b")]


def test_a_large_embedded_original_is_passed_over_but_an_entity_bomb_is_refused(save):
    units = f"<trans-unit>{BOTH.format('B', 'b')}</trans-unit></file></xliff>"
    assert read(save("a.xlf", f"{XLIFF_1}<internal-file>{'A' * 12_000_000}</internal-file>{units}")) == [("B", "b")]
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    with pytest.raises(NmtError, match=r"a\.xlf:1"):
        read(save("a.xlf", f'<!DOCTYPE xliff [<!ENTITY e0 "x">{entities}]>{XLIFF_1}{units.replace("B", "&e12;")}'))


def test_an_emoji_that_excel_escaped_is_read_and_half_of_one_is_refused(tmp_path):
    for name, text in (("whole", "Yes _xD83D__xDE00_"), ("half", "Yes _xD83D_")):
        book = openpyxl.Workbook()
        book.active.append([text, "Ja"])
        book.save(tmp_path / f"{name}.xlsx")
    assert read(tmp_path / "whole.xlsx") == [("Yes 😀", "Ja")]
    with pytest.raises(NmtError, match=r"half.xlsx\[Sheet\]:1: a broken character"):
        read(tmp_path / "half.xlsx")
