"""Apps' strings and subtitles, translated in place and read as pairs."""

import json
import re
import warnings

import pytest
import yaml
from engines import engine, translated, unchanged
from hangs import within_cpu_seconds
from hypothesis import given
from hypothesis import strategies as st
from samples import APPS, sides

import nmt
from nmt.engine.formats.base.document import edited
from nmt.engine.formats.detect import document_kind
from nmt.engine.text.segment import text_of
from nmt.engine.text.units import Outcome
from nmt.engine.translation.documents import Summary, planned_outputs, translate_file
from nmt.system.errors import NmtError


def pairs(*paths, target_lang="de"):
    with warnings.catch_warnings(action="ignore"):
        return list(nmt.read_corpus(*paths, source_lang="en", target_lang=target_lang))


@pytest.mark.parametrize("suffix", APPS)
def test_only_the_text_changes(save, suffix):
    source, target = sides(APPS[suffix])
    assert translated(save(f"a{suffix}", source)).decode() == target
    assert suffix == ".xcstrings" or unchanged(save(f"a{suffix}", source)).decode() == source


@pytest.mark.parametrize("suffix", [each for each in APPS if each != ".xcstrings"])
def test_a_file_and_its_translation_are_a_corpus(save, suffix):
    paths = [save(f"locales/{tag}{suffix}", text) for tag, text in zip(("en", "de"), sides(APPS[suffix]), strict=True)]
    found = pairs(*paths)
    assert found == pairs(paths[0].parent)
    assert any("Hilfe" in target for _, target in found)
    assert all(("Help" in source) == ("Hilfe" in target) for source, target in found)


def test_strings_are_joined_by_key_and_never_by_line(save):
    english, german = save("en.properties", "a=Open\nb=Close\nc=New\n"), save("de.properties", "b=Zu\nz=Alt\na=Auf\n")
    with pytest.warns(UserWarning, match="1 without a source, 1 untranslated"):
        assert list(nmt.read_corpus(english, german, source_lang="en", target_lang="de")) == [
            ("Open", "Auf"),
            ("Close", "Zu"),
        ]
    assert pairs(save("en.json", '{"a":"Open","l":["a b","c d"]}'), save("de.json", '{"l":["e"],"a":"Auf"}')) == [
        ("Open", "Auf")
    ]
    assert pairs(save("a.xcstrings", sides(APPS[".xcstrings"])[1])) == [("Open", "Auf")]
    with pytest.raises(NmtError, match="no key in common"):
        pairs(english, save("other.properties", "x=y"))


def test_subtitles_are_joined_by_their_times(save):
    source = save("a.en.srt", sides(APPS[".srt"])[0])
    joined = (
        "1\n00:00:01,000 --> 00:00:03,100\nÖffne jetzt die Datei.\n\n2\n00:00:04,000 --> 00:00:05,000\nHilfe! Eine.\n"
    )
    assert pairs(source, save("a.de.srt", joined)) == [
        ("Open the file now.", "Öffne jetzt die Datei."),
        ("Help! One file.", "Hilfe! Eine."),
    ]
    with pytest.raises(NmtError, match="other times"):
        pairs(source, save("b.de.srt", joined.replace("00:00:0", "00:01:0")))


@pytest.mark.parametrize("gap", ["\n", "\n \n", "\n\n\n"])
def test_cues_need_no_tidy_line_between_them(save, gap):
    source, target = (text.replace("\n\n", gap).replace("03,000\n", "03,000\n \n") for text in sides(APPS[".srt"]))
    assert translated(save("a.srt", source)).decode() == target


def test_a_sentence_over_several_cues_is_translated_whole(save):
    own = engine({"Open the file now.": "Bitte, öffne jetzt die Datei."}.get)
    cues = sides(APPS[".srt"])[0].partition("\n3\n")[0]
    done = translate_file(save("a.srt", cues), "a.srt", ("en", "de"), own.translate_units, Summary()).decode()
    assert re.findall(r"0\n(.*)\n", done) == ["Bitte,", "öffne jetzt die Datei."]


@pytest.mark.parametrize(
    ("language", "forms"),
    [("ja", ["other"]), ("cs", ["one", "few", "many", "other"]), ("ru", ["one", "few", "many", "other"])],
)
def test_plurals_get_the_target_languages_forms(save, language, forms):
    def done(suffix, text=None):
        return translated(save(f"a{suffix}", text or sides(APPS[suffix])[0]), language).decode()

    in_json, in_yaml = json.loads(done(".json")), yaml.safe_load(done(".yml"))[language]["files"]
    assert [key.removeprefix("file_") for key in in_json if key.startswith("file_")] == list(in_yaml) == forms
    assert re.findall(r'quantity="(\w+)"', done(".xml")) == forms
    assert in_json.get("file_one") == {"ja": None, "cs": "Eine Datei", "ru": "{{count}} Dateien"}[language]
    plural = {name: {"stringUnit": {"value": text}} for name, text in (("one", "%lld file"), ("other", "%lld files"))}
    catalog = {"sourceLanguage": "en", "strings": {"n": {"localizations": {"en": {"variations": {"plural": plural}}}}}}
    own = json.loads(done(".xcstrings", json.dumps(catalog, indent=2)))["strings"]["n"]["localizations"]
    assert (list(own[language]["variations"]["plural"]), own["en"]) == (
        sorted(forms),
        {"variations": {"plural": plural}},
    )


def test_keys_that_only_look_like_plurals_and_notes_for_translators_stay(save):
    steps = {"step_one": "Open", "kind_other": "Help", "n": {"one": "Open", "other": "Help", "all": "now"}}
    assert re.findall(r'"(\w+)":', translated(save("a.json", json.dumps(steps)), "cs").decode()) == [
        *steps,
        *steps["n"],
    ]
    extension = {"a": {"message": "Help", "description": "Help"}}
    assert json.loads(translated(save("a.json", json.dumps(extension)))) == {
        "a": {"message": "Hilfe", "description": "Help"}
    }


def test_norwegian_stays_a_string_in_yaml(save):
    own = engine(lambda _: "No")
    done = translate_file(save("a.yml", "en:\n  a: Never\n"), "a.yml", ("en", "no"), own.translate_units, Summary())
    assert yaml.safe_load(done) == {"no": {"a": "No"}}


@pytest.mark.parametrize("suffix", [".json", ".yml", ".xml", ".properties", ".strings"])
@given(text=st.text(" ab\n\t\\'\"@?#:=-&<>%{}[],|*é😀\u2028", min_size=1, max_size=9))
def test_any_text_can_be_written_and_read_back(suffix, text):
    document = document_kind(f"a{suffix}")("a", sides(APPS[suffix])[0], "en", "en")
    done = document.with_text(edited(document.text, document.edits({unit: Outcome([text]) for unit in document.units})))
    assert [unit.key for unit in done.units] == [unit.key for unit in document.units]
    found = {text_of(unit.source) for unit in done.units if unit.key != "long"}
    assert found == {text}


def test_utf16_keeps_its_byte_order(save):
    source, target = (b"\xfe\xff" + text.encode("utf-16-be") for text in sides(APPS[".strings"]))
    assert translated(save("a.strings", source)) == target


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{\n"a": "b"\n"c": "d"}', "a.json:3: not valid JSON"),
        ("a.json", '{\n"a": "\\ud83d"}', "a.json:2: half of"),
        ("a.json", '{"a":' * 60 + "1" + "}" * 60, "nested more than 50"),
        ("a.json", "[" * 100_000, "nested more than 50"),
        ("a.yml", "a: b\nc: [\n", "a.yml:3: not valid YAML"),
        ("a.yml", "a: b\nc: *d\n", "a.yml:2: no anchor"),
        ("a.yml", "a: b\n---\nc: d\n", "a.yml:2: a second document"),
        ("a.yml", "[" * 60 + "]" * 60, "nested more than 50"),
        ("a.yml", "[" * 100_000, "nest"),
        ("a.xml", "<resources>\n<string>a</resources>", "a.xml:2: not well-formed"),
        ("a.xml", "<LinearLayout/>", "not Android's <resources>"),
        ("a.properties", "a=b\nc=\\u12", "a.properties:2: a broken"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', "a.strings:2: write"),
        ("a.xcstrings", '{"strings": {"a": 1}}', "Xcode would not write"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\na\n\nb\n", "a.srt:5: this cue lacks times"),
        ("a.docx", "PK", "no readable DOCX"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_named_with_its_line(save, name, text, message):
    with pytest.raises(NmtError, match=message):
        translated(save(name, text))


def test_aliases_are_never_expanded(save):
    laughs = "a0: &a0 Help\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 40))
    with within_cpu_seconds(5):
        assert translated(save("a.yml", laughs)).decode() == laughs.replace("Help", "Hilfe")


def test_a_folders_settings_and_other_languages_are_no_documents(save, tmp_path):
    wanted = ["a.md", "en/app.yml", "locales/en.json", "messages.properties", "values/strings.xml"]
    for name in (*wanted, "package.json", "mkdocs.yml", "locales/fr.json", "values-fr/strings.xml", "layout/a.xml"):
        save(f"in/{name}", "")
    found = planned_outputs([tmp_path / "in"], tmp_path / "out", [])
    assert [str(path.relative_to(tmp_path / "in")) for path, _ in found] == wanted
