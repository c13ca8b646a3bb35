"""Each platform's syntax comes through a sync as it is, and a check finds where a person has broken it."""

import json

import pytest
from apps import App


def android(*items):
    return "<resources>\n" + "".join(f"  {each}\n" for each in items) + "</resources>\n"


def synced(tmp_path, suffix, source, language="de"):
    app = App(tmp_path, [f"{{lang}}{suffix}"], [language])
    app.write(f"en{suffix}", source)
    app.sync()
    assert app.settles()
    return app


@pytest.mark.parametrize(
    ("suffix", "source", "expected", "right", "broken"),
    [
        (".xml", android('<string name="a">Due in %1$tB now</string>'), "Duex inx %1$tB nowx", "%1$tB", "%1$t B"),
        (".xml", android('<item type="string" name="a">Open %s</item>'), ">Openx %s</item>", "%s", "%d"),
        (".xml", android('<string name="a">Send ^1 to ^2</string>'), "Sendx ^1 tox ^2", "^2", "^3"),
        (
            ".properties",
            "a=Has {0,choice,0#no file|1#one file|1<{0} files}\n",
            "Hasx {0,choice,0#nox filex|1#onex filex|1<{0} filesx}",
            "|1#",
            "|",
        ),
        (".strings", '"a" = "Add ^[%lld ticket](inflect: true)";', "Addx ^[%lld ticketx](inflect: true)", "%lld", "%@"),
        (".json", '{"a": "no car | one car | {n} cars"}', "nox carx | onex carx | {n} carsx", "{n}", "{m}"),
        (
            ".json",
            '{"a_interval": "(1)[one item];(2-inf)[many items];"}',
            "(1)[onex itemx];(2-inf)[manyx itemsx];",
            "(1)[",
            "(1) ",
        ),
        (
            ".arb",
            '{"a": "{n, plural, =1{One file} other{{n} files}}"}',
            '"{n, plural, =1{Onex filex} other{{n} filesx}}"',
            "other",
            "andere",
        ),
        (".json", '{\n  // why\n  "a": "Open {x}", /* b */\n}\n', '"a": "Openx {x}"', "{x}", "{y}"),
    ],
)
def test_syntax_is_kept_and_checked(tmp_path, suffix, source, expected, right, broken):
    app = synced(tmp_path, suffix, source)
    assert expected in app.text(f"de{suffix}")
    app.edit(f"de{suffix}", right, broken)
    assert [kind for kind, _ in app.kinds()] == ["placeholder"]


@pytest.mark.parametrize(("language", "form"), [("fr", "one"), ("lv", "zero"), ("ru", "one")])
def test_a_form_that_serves_other_numbers_never_says_1(tmp_path, language, form):
    app = synced(tmp_path, ".json", '{"a": "{n, plural, one {1 file} other {# files}}"}', language)
    assert f"{form} {{# filesx}}" in app.text(f"{language}.json")
    items = '<item quantity="one">1 file</item><item quantity="other">%d files</item>'
    app = synced(tmp_path / "android", ".xml", android(f'<plurals name="a">{items}</plurals>'), language)
    assert f'"{form}">%d filesx<' in app.text(f"{language}.xml")
    app.edit(f"{language}.xml", f'"{form}">%d', f'"{form}">1')
    assert app.kinds() == [("placeholder", f"plurals/a.{form}")]


def test_android_gets_its_old_codes_and_flutter_a_file_for_the_language_of_a_region(tmp_path):
    files = [{"source": "values/a.xml", "target": "values-{lang}/a.xml"}, "app_{lang}.arb"]
    app = App(tmp_path, files, ["he", "id", "yi", "pt-BR"])
    app.write("values/a.xml", android('<string name="a">Open</string>'))
    app.write("app_en.arb", '{"@@locale": "en", "a": "Open"}')
    app.sync()
    assert {path.name for path in tmp_path.glob("values-*")} == {"values-iw", "values-in", "values-ji", "values-pt-rBR"}
    assert (json.loads(app.text("app_pt.arb")), app.settles()) == ({"@@locale": "pt"}, True)


def test_the_title_of_an_admonition_is_translated(tmp_path):
    app = synced(tmp_path, ".md", ":::danger[Take care]\n\nIt burns.\n\n:::\n")
    assert app.text("de.md") == ":::danger[Takex carex]\n\nItx burnsx.\n\n:::\n"


def test_an_unknown_construct_is_left_alone_and_listed(tmp_path):
    app = App(tmp_path, ["{lang}.json", "a.xcstrings"])
    app.write("en.json", json.dumps({"a": "{$n -> [one] a cat *[other] cats}", "b": "Go"}))
    phrases = {"localizations": {"en": {"stringSet": {"state": "new", "values": ["Open ${app}", "Start ${app}"]}}}}
    app.write("a.xcstrings", catalog := json.dumps({"sourceLanguage": "en", "strings": {"Open ${app}": phrases}}))
    assert [each.kind for each in app.sync().findings] == ["unknown", "unknown"]
    assert (json.loads(app.text("de.json")), app.text("a.xcstrings")) == ({"b": "Gox"}, catalog)
    assert [kind for kind, _ in app.kinds()] == ["unknown", "unknown"]


def test_a_fuzzy_entry_is_a_finding_until_it_is_reviewed(tmp_path):
    app = synced(tmp_path, ".po", 'msgid "Open"\nmsgstr ""\n')
    assert app.kinds() == [("fuzzy", "Open")]
    app.edit("de.po", "#, fuzzy\n", "")
    assert app.kinds() == []
