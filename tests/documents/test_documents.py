"""Each format comes back with only its text changed."""

import re
import shutil
import subprocess
from pathlib import Path

import lxml.html
import pytest
from engines import engine, translated, unchanged
from hangs import within_cpu_seconds
from lxml import etree
from samples import APPS

import nmt
from nmt.engine.formats.base.document import edited
from nmt.engine.formats.detect import known_documents
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.units import Outcome
from nmt.engine.translation.documents import Summary, planned_outputs, translate_file
from nmt.system.errors import NmtError

PAGE = """<!DOCTYPE html>
<html lang="«en|de»"><head><meta charset=utf-8><title>«Help|Hilfe»</title>
<meta name="description" content="«Open the file|Öffne die Datei»"><script>let a = "Open <b>the</b> file";</script></head>
<body><h1 title='«Help|Hilfe»'>«Help|Hilfe»</h1>
  <p>«Open
     the|Öffne die» <a href="the/file.html?a=1&amp;b=2" class=file>«file|Datei»</a> &amp; <code>the file</code><br>«now|jetzt»
  <ul><li translate="no">Open the file<li>«the file|die Datei» <img src=file.png alt=«Help|"Hilfe"»></ul>
  <pre>the  file</pre><!-- the file -->
</body></html>
"""
MARKDOWN = """---
title: «Open the file|Öffne die Datei»
---
# «Help|Hilfe» #

> «Open **the
> file**|Öffne **die Datei**», `the file`, *«now|jetzt»* and ~~«now|jetzt»~~\\
> [«the file|die Datei»](the/file.md "t") ![«Help|Hilfe»](file.png) <https://a.example/the> \\* «[Help]|[Hilfe][Help]»

- «Open|Öffne» <b>«the|die»</b> file_name[^1]

| «Help|Hilfe» | `the` |
|---|---|
| «the file|die Datei» \\| x | «file|Datei» |

```
Open the file
```

<p>«Help|Hilfe»</p>

[Help]: the/file
"""
PLAIN = "\ufeff«Open the|Öffne die»\r\n«file|Datei».\r\n\r\n  «Help|Hilfe»  \r\n"


@pytest.mark.parametrize(("name", "both"), [("a.html", PAGE), ("a.md", MARKDOWN), ("a.txt", PLAIN)])
def test_only_the_text_changes(save, name, both):
    source, target = (re.sub(r"«([^|]*)\|([^»]*)»", rf"\{side}", both) for side in (1, 2))
    assert translated(save(name, source)).decode() == target
    assert unchanged(save(name, source)).decode() == source


def test_the_manual_itself_comes_back_unchanged_and_keeps_its_structure():
    from markdown_it import MarkdownIt

    def structure(text):
        tokens = MarkdownIt().enable("table").parse(text)
        inline = [
            child for token in tokens for child in token.children or [] if child.type not in ("text", "softbreak")
        ]
        return [token.type for token in tokens], sorted(
            (each.type, each.content * (each.type != "image"), str(each.attrs)) for each in inline
        )

    for path in (Path(__file__).parents[2] / "docs").glob("*.md"):
        assert unchanged(path) == path.read_bytes()
        assert structure(translated(path).decode()) == structure(path.read_text()), path.name


TEMPLATE = r"""# A comment
#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: demo\n"
"Language: en\n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: a.c:1
#, c-format
msgctxt "menu"
msgid "Open \"%s\"\n"
"now\n"
msgstr ""

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

msgid "Help"
msgstr ""

#~ msgid "the"
#~ msgstr ""
"""


@pytest.mark.parametrize(
    ("language", "forms"), [("de", ["Eine Datei", "%d Dateien"]), ("ru", ["%d Dateien"] * 3), ("ja", ["%d Dateien"])]
)
def test_a_template_gets_its_header_its_plural_forms_and_fuzzy_marks(save, language, forms):
    text = translated(save("a.pot", TEMPLATE), language).decode()
    assert re.findall(r'msgstr\[\d\] "(.*)"', text) == forms
    assert f'"Language: {language}\\n"' in text
    assert '#: a.c:1\n#, fuzzy, c-format\nmsgctxt "menu"' in text
    assert '#, fuzzy\nmsgid "Help"\nmsgstr "Hilfe"\n\n#~ msgid "the"\n#~ msgstr ""' in text
    if not shutil.which("msgfmt"):
        pytest.skip("needs gettext's msgfmt")
    for content in (text, re.sub(r"#, fuzzy\n| fuzzy,", "", text)):
        subprocess.run(["msgfmt", "--check", "-o", "/dev/null", save("b.po", content)], check=True)


def test_existing_translations_stay_and_another_language_is_refused(save):
    done = translated(save("a.pot", TEMPLATE)).replace(b"Hilfe", b"Beistand")
    assert translated(save("b.po", done)) == done
    with pytest.raises(NmtError, match="has translations into de, not fr"):
        translated(save("b.po", done), "fr")


FIRST = """<?xml version="1.0" encoding="UTF-8"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="s"><file source-language="en-US"><body>
<trans-unit id="1"><source>Open <g id="1">the <x id="2" equiv-text="%s"/></g> <bpt id="3">&lt;b></bpt>file<ept id="3">&lt;/b></ept></source></trans-unit>
<trans-unit id="2"><source>Help</source><target state="final">Beistand</target></trans-unit>
<group translate="no"><trans-unit id="3"><source>Help</source></trans-unit></group>
<trans-unit id="4"><source>Help. Help.</source><seg-source><mrk mtype="seg" mid="1">Help.</mrk> <mrk mtype="seg" mid="2">Help.</mrk></seg-source>
<sdl:seg-defs><sdl:seg id="1"/><sdl:seg id="2" locked="true"/></sdl:seg-defs></trans-unit>
<trans-unit id="5"><source>Help</source><target state="new">Help</target></trans-unit>
</body></file></xliff>
"""
SECOND = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de"><file id="f">
<unit id="1"><segment><source>Open <pc id="1">the file</pc> <ph id="2"/> <mrk id="3" translate="no">now</mrk></source></segment></unit>
<unit id="2" translate="no"><segment><source>Help</source></segment></unit>
</file></xliff>
"""


def test_xliff_gets_its_missing_targets_with_their_codes_marked_for_review(save):
    marked = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
    first = translated(save("a.xlf", FIRST))
    assert re.findall("<target.*?</target>", first.decode()) == [
        f'{marked}Öffne <g id="1">die <x id="2" equiv-text="%s"/></g> <bpt id="3">&lt;b&gt;</bpt>Datei<ept id="3">&lt;/b&gt;</ept></target>',
        '<target state="final">Beistand</target>',
        f'{marked}<mrk mtype="seg" mid="1">Hilfe.</mrk> <mrk mtype="seg" mid="2"/></target>',
        f"{marked}Hilfe</target>",
    ]
    assert etree.fromstring(first)[0].get("target-language") == "de"
    assert translated(save("b.xlf", first)) == first
    assert list(nmt.read_corpus(save("b.xlf", first), source_lang="en", target_lang="de")) == [("Help", "Beistand")]
    second = translated(save("a.xlf", SECOND)).decode()
    assert re.findall("<target.*?</target>", second) == [
        '<target>Öffne <pc id="1">die Datei</pc> <ph id="2"/> <mrk id="3" translate="no">now</mrk></target>'
    ]
    assert 'state="initial" subState="nmt:machine-translation"' in second


def test_the_command_names_a_broken_file_does_the_others_and_spares_its_inputs(project):
    (project.root / "in/deep").mkdir(parents=True)
    (project.root / "in/deep/a.txt").write_text("red dog sees two blue fish\n")
    (project.root / "in/broken.xlf").write_text("<xliff>\n<file></xliff>")
    output = project.run("nmt", "translate", "in", "--output", "out", fails=True)
    assert "in/broken.xlf:2: not well-formed" in output
    assert "Wrote 1 file to out. 1 segment: 0 from the memory" in output
    assert [str(path.relative_to(project.root)) for path in (project.root / "out").rglob("*.*")] == ["out/deep/a.txt"]
    assert project.text("out/deep/a.txt") == "rot Hund zwei blau Fisch sieht\n"
    assert "is an input" in project.run("nmt", "translate", "in/deep", "--output", "in/deep", fails=True)
    assert project.text("in/deep/a.txt").startswith("red")
    (project.root / "a.po").write_text(TEMPLATE)
    assert "Name the file instead" in project.run("sh", "-c", "nmt translate < a.po", fails=True)


def test_the_command_leaves_other_content_alone_unless_it_may_overwrite(project):
    for name in ("in/a.txt", "in/b.txt", "in/c.txt", "out/a.txt"):
        (project.root / name).parent.mkdir(exist_ok=True)
        (project.root / name).write_text("red dog sees two blue fish\n")
    (project.root / "out/a.txt").chmod(0o600)
    (project.root / "out/b.txt").write_text(german := "rot Hund zwei blau Fisch sieht\n")
    output = project.run("nmt", "translate", "in", "--output", "out", fails=True)
    assert re.findall(r"\S+ exists with other content", output) == ["out/a.txt exists with other content"]
    assert [project.text(f"out/{name}.txt") for name in "abc"] == [project.text("in/a.txt"), german, german]
    project.run("nmt", "translate", "in", "--output", "out", "--overwrite")
    assert (project.text("out/a.txt"), (project.root / "out/a.txt").stat().st_mode & 0o777) == (german, 0o600)


@pytest.mark.integration
def test_a_unit_with_20000_segments_is_translated_and_read(save):
    """At quadratic cost this takes many minutes."""
    marks = "".join(f'<mrk mtype="seg" mid="{number}">Help</mrk>' for number in range(20_000))
    states = "".join(f'<sdl:seg id="{number}"/>' for number in range(20_000))
    unit = f"<source>Help</source><seg-source>{marks}</seg-source><sdl:seg-defs>{states}</sdl:seg-defs>"
    path = save("a.xlf", f'<xliff xmlns:sdl="s"><file><trans-unit id="1">{unit}</trans-unit></file></xliff>')
    with within_cpu_seconds(60):
        path.write_bytes(translated(path))
        pairs = list(nmt.read_corpus(path, source_lang="en", target_lang="de", keep_unfinished=True))
    assert pairs == [("Help", "Hilfe")] * 20_000
    assert path.read_text().count('origin="mt"') == 20_000


@pytest.mark.quality
def test_real_pages_keep_their_elements_attributes_and_links(project, shared):
    shutil.unpack_archive(shared / "libreoffice/test-pages.tar.xz", project.root / "pages", filter="data")
    project.run("nmt", "translate", "pages/en", "--output", "out")

    def skeleton(path):
        elements = lxml.html.parse(path).iter(etree.Element)
        return sorted(
            (
                each.tag,
                [
                    (name, value * (name not in ("title", "alt", "lang", "placeholder", "content")))
                    for name, value in each.items()
                ],
            )
            for each in elements
        )

    pages = list((project.root / "pages/en").rglob("*.html"))
    assert len(pages) == 99
    for page in pages:
        output = project.root / "out" / page.relative_to(project.root / "pages/en")
        assert skeleton(output) == skeleton(page), page
        assert output.read_bytes() != page.read_bytes() == unchanged(page)


SAMPLES = {".html": PAGE, ".md": MARKDOWN, ".txt": PLAIN, ".po": TEMPLATE, ".xlf": FIRST} | APPS


@pytest.mark.parametrize(
    "kind",
    [each for each in dict.fromkeys(known_documents().values()) if each.is_text],
    ids=lambda kind: kind.suffixes[0],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_format_keeps_each_byte_that_is_not_translated(save, kind, newline, encoding):
    name = f"a{kind.suffixes[0]}"
    text = re.sub(r"«([^|]*)\|[^»]*»", r"\1", SAMPLES[kind.suffixes[0]]).lstrip("\ufeff").replace("\r\n", "\n")
    text = text.replace("\n", newline)
    document = kind(name, text, "en", "en")
    same = {unit: Outcome(unit.syntax.refine(unit.source)) for unit in document.units if unit.target is None}
    assert (len(document.units) >= 2, edited(text, document.edits(same))) == (True, text)
    done = translated(save(name, text.encode(encoding)))
    assert "Hilfe" in done.decode("utf-8" if kind.is_always_utf8 else encoding)
    assert set(re.findall("\r\n|\r|\n", done.decode("utf-8" if kind.is_always_utf8 else encoding))) == {newline}
    if document.units[0].target is not None:  # it holds both sides, so a second run has nothing to do
        assert translated(save(name, done)) == done


def xliff(units, version=1):
    if version == 1:
        return (
            f"<xliff version='1.2'><file source-language='en' target-language='de'><body>{units}</body></file></xliff>"
        )
    return f"<xliff version='2.0' srcLang='en' trgLang='de'><file id='f'>{units}</file></xliff>"


MACHINE = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
BEFORE_AND_AFTER = [
    ("a.xlf", xliff(f"<trans-unit  id='1'><source>&#65;<x id='1' /></source><target>B</target></trans-unit ><trans-unit id='2'><source>Help</source>«|{MACHINE}Hilfe</target>»</trans-unit>")),
    ("a.xlf", xliff(f"<trans-unit id='1'><source>Help</source>«<target state='needs-translation'>Alt &amp; weg</target>|{MACHINE}Hilfe</target><note from=\"nmt\">was: Alt &amp; weg</note>»</trans-unit>")),
    ("a.xlf", xliff(f"<trans-unit id='1' maxwidth='4' size-unit='char'><source>Help</source>«|{MACHINE}Hilfe</target><note from=\"nmt\">too long: 5 characters, of at most 4</note>»</trans-unit>")),
    ("a.xlf", xliff(f'<trans-unit id="1" translate="no"><source>Open <mrk translate="yes">Help</mrk></source>«|{MACHINE}Open <mrk translate="yes">Hilfe</mrk></target>»</trans-unit>')),
    ("a.xlf", xliff(f'<trans-unit id="1"><source><![CDATA[<p>Open <b>the</b> file</p>]]></source>«|{MACHINE}&lt;p&gt;Öffne &lt;b&gt;die&lt;/b&gt; Datei&lt;/p&gt;</target>»</trans-unit>')),
    ("a.xlf", xliff(f'<trans-unit id="1"><source>{{N, plural, one {{One file}} other {{<x id="INTERPOLATION"/> files}}}}</source>«|{MACHINE}{{N, plural, one {{Eine Datei}} other {{<x id="INTERPOLATION"/> Dateien}}}}</target>»</trans-unit>')),
    ("a.xlf", xliff('<unit id="1"><segment«| state="initial" subState="nmt:machine-translation"»><source>Open <sm id="1" translate="no"/>the file<em startRef="1"/> now</source>«|<target>Öffne <sm id="1" translate="no"/>the file<em startRef="1"/> jetzt</target>»</segment></unit>', 2)),
    ("a.xlf", xliff('<unit id="1">«|<notes><note category="nmt">left untranslated</note></notes>»<segment«| state="initial" subState="nmt:machine-translation"»><source>Strange</source>«|<target>Strange</target>»</segment></unit>', 2)),
    ("a.html", '<p>«Open|Öffne» <span translate="no">the <b translate="yes">«file|Datei»</b> now</span> «now|jetzt»</p><div translate="no">Help<p translate="yes">«Help|Hilfe»</p>Help</div>'),
    ("a.html", '<input type=submit name=do value="Open"><input type=submit value="«Open|Öffne»"><p>«Open|Öffne» <a title="«Help|Hilfe»">«now|jetzt»</a></p>'),
    ("a.html", "<!DOCTYPE html><html><head>«|<meta charset=\"utf-8\"/>»<title>«Open|Öffne»</title></head></html>"),
    ("a.html", '<meta charset="us-ascii"><p>«Open|&#214;ffne» <?php echo $the->file; ?> <i title="«Help|Hilfe» <?= "the" ?>">«now|jetzt»</i></p>'),
    ("a.md", '+++\ntitle = "«Help|Hilfe»"\nslug = "Help"\n+++\n![«Help|Hilfe»](a.png "«the file|die Datei»")\n'),
    ("a.md", "---\ndescription: «>\n  Open\n  now|\"Öffne jetzt\\n\"»\ntags: [Help]\n---\n"),
    ("a.md", ':::tip\n«Help|Hilfe»\n:::\n\n!!! note\n    «Help|Hilfe»\n\n!!! tip "«Open|Öffne»"\n\n    «Help|Hilfe»\n'),
    ("a.md", "> [!NOTE]\n> «Help|Hilfe»\n\n- [x] «Open|Öffne»\n\n[^the]: «Help|Hilfe»\n[^file]: «Open|Öffne»\n"),
    ("a.md", "«Open|Öffne» $the + file$ «now|jetzt», $5 or $6\n\n$$\nthe file\n$$\n"),
    ("a.md", '{{% note the %}}\n«Help|Hilfe»\n{{% /note %}}\n\n[«Help|Hilfe»]({{< ref "the.md" >}})\n\n{% highlight c %}\nthe file\n{% endhighlight %}\n'),
    ("a.md", '[«Open|Öffne»](#the-file)\n\n## «the file|die Datei <a id="the-file"></a>»\n\n## «Help|Hilfe» {#the}\n'),
    ("de.po", 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n«|# nmt: machine translation\n# nmt: was "Öffne alles"\n»# mine\n#, fuzzy\n«#¦ msgid "Open all"\n|»msgid "Open now"\nmsgstr "«Öffne alles|Öffne jetzt»"\n\n#, fuzzy\nmsgid "Help"\nmsgstr "Entwurf"\n'),
    ("de.po", 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n«|# nmt: machine translation\n# nmt: too long: 5 characters, of at most 4\n»#, «|fuzzy, »max-length:4\nmsgid "Help"\nmsgstr "«|Hilfe»"\n'),
    ("de.po", 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\nPlural-Forms: nplurals=2; plural=n != 1;\\n"\n\n«|# nmt: machine translation\n»#. a\u2028b\n«|#, fuzzy\n»msgid "file"\nmsgid_plural "files"\nmsgstr[0] "Akte"\nmsgstr[1] "«|Dateien»"\n'),
    ("a.xlf", xliff('<unit id="1"><ignorable><source><sm id="1" translate="no"/></source></ignorable><segment«| state="initial" subState="nmt:machine-translation"»><source>the file<em startRef="1"/> now</source>«|<target>the file<em startRef="1"/> jetzt</target>»</segment></unit>', 2)),
    ("a.md", '«Open|Öffne» &amp;lt; ![*a*](a.png («Help|Hilfe»)) ![«now|jetzt»][b]\n\n[b]: b.png "«Help|Hilfe»"\n'),
]  # fmt: skip


@pytest.mark.parametrize(("name", "both"), BEFORE_AND_AFTER, ids=range(len(BEFORE_AND_AFTER)))
def test_a_document_changes_just_so(save, name, both):
    source, target = (re.sub(r"«([^|]*)\|([^»]*)»", rf"\{side}", both).replace("¦", "|") for side in (1, 2))
    assert translated(save(name, source)).decode() == target


def test_a_page_follows_its_declared_charset_and_its_languages_direction(save):
    page = '<html lang="en"><meta charset="iso-8859-1"><p>Open</p>'
    assert (
        translated(save("a.html", page), "he").decode("cp1252")
        == '<html lang="he" dir="rtl"><meta charset="iso-8859-1"><p>Öffne</p>'
    )


def test_links_with_no_word_between_them_are_translated_one_by_one():
    own = engine(str.upper)
    own.translate(['<a href="a">Open</a> | <a href="b">Help me</a><a href="c">Go</a>'], Syntax(Format.HTML))
    assert own.decoder.inputs == ["Open", "Help me", "Go"]


def test_an_xliff_file_that_is_its_own_memory_comes_back_approved(save):
    source = '<source>See <bpt id="1">&lt;a href="en"&gt;</bpt>this<ept id="1">&lt;/a&gt;</ept>:</source>'
    content = '<bpt id="1">&lt;a href="de"&gt;</bpt>Dies<ept id="1">&lt;/a&gt;</ept> ansehen\u00a0:'
    memory = save("memory.xlf", xliff(f'<trans-unit id="1">{source}<target>{content}</target></trans-unit>'))
    own, path = (
        engine(str.upper).with_files([memory]),
        save("a.xlf", xliff(f'<trans-unit id="1">{source}</trans-unit>')),
    )
    target = f'<target state="translated" state-qualifier="exact-match">{content}</target>'
    assert translate_file(path, "a.xlf", own.languages, own.translate_units, Summary()).decode() == xliff(
        f'<trans-unit id="1">{source}{target}</trans-unit>'
    )


def with_memory(path, *pairs):
    own = engine(str.upper, pairs)
    return translate_file(path, path.name, own.languages, own.translate_units, Summary()).decode()


def test_an_exact_match_does_not_approve_the_draft_beside_it(save):
    marks = '<mrk mtype="seg" mid="1">{}</mrk><mrk mtype="seg" mid="2">{}</mrk>'
    unit = f'<trans-unit id="1"><source/><seg-source>{marks.format("Go", "Help")}</seg-source>{MACHINE}{marks}</target></trans-unit>'
    assert with_memory(save("a.xlf", xliff(unit.format("Los", ""))), ("Help", "Hilfe")) == xliff(
        unit.format("Los", "Hilfe")
    )


def test_a_match_gets_the_ids_of_its_own_file(save):
    path = save("a.xlf", xliff('<trans-unit id="1"><source>Click <g id="1">here</g></source></trans-unit>'))
    memory = save(
        "b.xlf", path.read_text().replace("</source>", '</source><target><g id="7">Hier</g> klicken</target>')
    )
    own = engine(str.upper).with_files([memory])
    assert b'<g id="1">Hier</g> klicken' in translate_file(path, "a.xlf", own.languages, own.translate_units, Summary())


def test_emphasis_that_markdown_cannot_spell_is_written_as_html(save):
    pair = "Press <b>Save</b> now", "Jetzt <b>„Sichern“</b>drücken"
    assert with_memory(save("a.md", "Press **Save** now"), pair) == "Jetzt <strong>„Sichern“</strong>drücken"


@pytest.mark.skipif(not shutil.which("msgmerge"), reason="needs gettext's msgmerge")
@pytest.mark.parametrize("options", [[], ["--previous"]])
def test_what_msgmerge_copied_from_a_similar_message_is_translated_again(save, options):
    header = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'
    old = 'msgid "Open all files"\nmsgstr "Alles öffnen"\n\n'
    catalog = save("de.po", header + old)
    template = save("a.pot", f'{header}msgid "Open all files"\nmsgstr ""\n\nmsgid "Open all files now"\nmsgstr ""\n')
    subprocess.run(["msgmerge", "-qU", *options, catalog, template], check=True)
    assert catalog.read_text().count('msgstr "Alles öffnen"') == 2
    text = translated(catalog).decode()
    assert old in text
    assert '# nmt: was "Alles öffnen"\n#, fuzzy\nmsgid "Open all files now"\nmsgstr "Öffne' in text


def test_a_template_is_written_as_a_catalog():
    assert list(planned_outputs([Path("app.pot")], Path("out"), [])) == [(Path("app.pot"), Path("out/app.po"))]
