"""`nmt sync` on files with keys."""

import json
import re
import subprocess

import pytest
from apps import App
from hypothesis import given
from hypothesis import strategies as st
from projects import ENVIRONMENT
from samples import APPS, sides

import nmt
from nmt.engine.sync import run as syncing
from nmt.engine.sync.analysis import edits_by_model
from nmt.system.errors import NmtError


def lines(form):
    return lambda strings: "".join(form.format(*each) for each in strings.items())


def xliff(strings):
    units = lines('\n  <trans-unit id="{}"><source>{}</source></trans-unit>')(strings)
    return f'<xliff version="1.2"><file source-language="en"><body>{units}\n</body></file></xliff>'


def catalog(strings):
    entries = {key: {"localizations": {"en": {"stringUnit": {"value": text}}}} for key, text in strings.items()}
    return {"sourceLanguage": "en", "strings": entries}


WRITERS = {
    ".json": lambda strings: json.dumps({"app": strings}, indent=2),
    ".yml": lambda strings: "en:\n  app:\n" + lines("    {}: {}\n")(strings),
    ".xml": lambda strings: "<resources>" + lines('\n  <string name="{}">{}</string>')(strings) + "\n</resources>",
    ".properties": lines("{}={}\n"),
    ".strings": lines('"{}" = "{}";\n'),
    ".po": lines('msgctxt "{}"\nmsgid "{}"\nmsgstr ""\n\n'),
    ".xlf": xliff,
}
FIRST = {"a": "Open the file", "b": "Close the old window now", "c": "Print it", "d": "Send the report"}


@pytest.fixture(params=[*WRITERS, ".xcstrings"])
def app(request, tmp_path):
    suffix = request.param
    app = App(tmp_path, ["all.xcstrings" if suffix == ".xcstrings" else f"{{lang}}{suffix}"])
    app.target = "all.xcstrings" if suffix == ".xcstrings" else f"de{suffix}"

    def release(strings):
        if suffix != ".xcstrings":
            return app.write(f"en{suffix}", WRITERS[suffix](strings))
        old = json.loads(app.text(app.target))["strings"] if (tmp_path / app.target).exists() else {}
        new = catalog(strings)
        for key, entry in new["strings"].items():
            entry["localizations"] = old.get(key, entry)["localizations"] | entry["localizations"]
        return app.write(app.target, json.dumps(new, indent=2))

    app.release = release
    release(FIRST)
    app.sync()
    return app


def test_a_week_of_changes_keeps_what_people_wrote(app):
    assert app.settles()
    app.edit(app.target, "Openx thex filex", "Datei auf")
    app.edit(app.target, "Closex thex oldx windowx nowx", "Altes Fenster zu")
    assert app.takes_note()
    app.release({"new": "Save it", "a": FIRST["a"], "b": "Close the new window now", "d": FIRST["d"]})
    assert len(app.check()) >= 2
    result, text = app.sync("y"), app.text(app.target)
    assert all(each in text for each in ("Savey ity", "Datei auf", "Closey they newy", "Sendx thex"))
    assert not any(each in text for each in ("Altes", "Printx"))
    assert ["Altes Fenster zu" in each.message for each in result.findings if each.kind == "retired"] == [True]
    assert [each for each in app.asked[0].inputs if "new window" in each and "Altes Fenster zu" in each]
    assert app.settles()
    assert app.reviewed() == [(FIRST["b"], "Altes Fenster zu"), (FIRST["a"], "Datei auf")]

    app.release(FIRST)
    app.sync("z", redo=True)
    assert all(each in app.text(app.target) for each in ("Datei auf", "Altes Fenster zu", "Printz", "Sendz"))
    assert app.settles()


def test_translations_from_before_the_first_run_are_peoples(app):
    (app.root / "translate.lock").unlink()
    before = app.text(app.target)
    app.sync("y", redo=True)
    assert (app.text(app.target), app.asked) == (before, [])


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_kill_leaves_files_and_lock_in_agreement(app, monkeypatch, writes):
    app.edit(app.target, "Printx itx", "Druck")
    app.sync()
    app.release(FIRST | {"c": "Print it now", "e": "Save it"})
    steps = iter(range(1, 9))

    def dying(write):
        def wrapped(*arguments):
            if next(steps) == writes:
                raise KeyboardInterrupt
            write(*arguments)

        return wrapped

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(syncing, "write_bytes", dying(syncing.write_bytes))
        patch.setattr(nmt.engine.sync.lock, "write_text", dying(nmt.engine.sync.lock.write_text))
        app.sync()
    app.sync()
    assert ("Printx itx nowx" in app.text(app.target), app.reviewed()) == (True, [("Print it", "Druck")])
    assert app.settles()


@pytest.mark.parametrize("suffix", [".json", ".yml", ".xml", ".properties", ".strings"])
@given(
    releases=st.lists(
        st.dictionaries(st.sampled_from("abcde"), st.sampled_from(["Open it", "Save it", "Go on"]), min_size=1),
        min_size=2,
        max_size=3,
    )
)
def test_any_releases_give_what_a_first_run_would(tmp_path_factory, suffix, releases):
    apps = [App(tmp_path_factory.mktemp("app"), [f"{{lang}}{suffix}"]) for _ in range(2)]
    for app, own in zip(apps, (releases, releases[-1:]), strict=True):
        for strings in own:
            app.write(f"en{suffix}", WRITERS[suffix](dict(sorted(strings.items()))))
            app.sync()
    assert apps[0].text(f"de{suffix}") == apps[1].text(f"de{suffix}")


@pytest.mark.parametrize("suffix", [".json", ".arb", ".yml", ".xml", ".properties", ".strings"])
def test_real_layouts_are_adopted_unchanged_and_filled_in_other_languages(tmp_path, suffix):
    app, (source, target) = App(tmp_path, [f"{{lang}}{suffix}"], ["de", "cs", "ja"]), sides(APPS[suffix])
    app.write(f"en{suffix}", source)
    app.write(f"de{suffix}", target)
    app.sync()
    assert (app.text(f"de{suffix}"), [each.language for each in app.asked]) == (target, ["cs", "ja"])
    assert "translatable" not in app.text(f"cs{suffix}")
    assert app.settles()


def test_a_translation_keeps_its_own_comments_order_indentation_and_plural_forms(tmp_path):
    app = App(tmp_path, ["{lang}.yml"])
    app.write(
        "en.yml",
        "en:\n  a: Open\n  g:\n    new: |\n      Save\n    b: Close\n"
        "  n:\n    one: A cat\n    other: Cats\n  l: [Up, Go]\n",
    )
    own = (
        "# mine\n\nde:\n    n:\n        zero: Keine\n        one: Eine\n        other: Viele\n"
        "    g:\n{}        # why\n        b: Zu\n    l: [Auf, {}]\n    a: Auf\n{}"
    )
    app.write("de.yml", own.format("", "Los", "    old: Weg").replace("\n", "\r\n"))
    app.sync()
    filled = own.format("        new: |\n          Savex\n", "Los", "    old: Weg")
    assert app.text("de.yml") == filled.replace("\n", "\r\n")
    app.edit("en.yml", "[Up, Go]", "[Stop, Up, Go]")
    app.sync()
    assert "    l: [Stopx, Auf, Los]\r\n" in app.text("de.yml")


def test_a_copy_of_the_source_is_translated_and_an_uneven_list_is_left_whole(tmp_path):
    app = App(tmp_path, ["{lang}.json"], ["de", "fr"])
    for name, steps in (("en", ["Open", "Save"]), ("de", ["Open", "Save"]), ("fr", ["Garder"])):
        app.write(f"{name}.json", json.dumps({"steps": steps}))
    assert str(*app.sync().findings).startswith("fr.json:1: 'steps' is stale: it is a list of another length")
    assert (app.text("de.json"), app.text("fr.json")) == ('{"steps": ["Openx", "Savex"]}', '{"steps": ["Garder"]}')


def test_check_names_the_line_of_each_fault_and_writes_nothing(tmp_path):
    app = App(tmp_path, [{"source": "values/strings.xml", "target": "values-{lang}/strings.xml"}], ["pt-BR"])
    strings = {"a": "Open %1$s", "b": "Save", "c": "Print", "d": "Send"}
    app.write(
        "values/strings.xml",
        WRITERS[".xml"](strings).replace('<string name="b"', '<!-- [CHAR LIMIT=6] --><string name="b"'),
    )
    assert app.check() == ["values/strings.xml:1: values-pt-rBR/strings.xml is missing"]
    app.sync()
    for old, new in (("%1$s", "%1$d"), ("Savex", "Guardar")):
        app.edit("values-pt-rBR/strings.xml", old, new)
    app.edit("values/strings.xml", '>Print</string>\n  <string name="d"', '>Print all</string>\n  <string name="e"')
    before = app.snapshot()
    assert sorted(app.check()) == [
        "values-pt-rBR/strings.xml:2: 'a': check its placeholders: %1$d stands for the source's %1$s",
        "values-pt-rBR/strings.xml:3: 'b': too long: 7 characters, of at most 6",
        "values-pt-rBR/strings.xml:4: 'c' is stale: its source has changed",
        "values-pt-rBR/strings.xml:5: 'd' is no longer in the source",
        "values/strings.xml:5: 'e' is missing in values-pt-rBR/strings.xml",
    ]
    assert app.snapshot() == before


def test_a_catalog_keeps_its_header_and_a_removed_fuzzy_flag_is_a_review(tmp_path):
    app = App(tmp_path, [{"source": "app.pot", "target": "{lang}.po"}], ["cs"])
    app.write(
        "app.pot", 'msgid "Open"\nmsgstr ""\n\nmsgid "%d cat"\nmsgid_plural "%d cats"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    )
    app.sync()
    assert app.text("cs.po").count("%d catsx") == 2
    app.edit("cs.po", '#, fuzzy\nmsgid "Open"', '# checked\nmsgid "Open"')
    app.write("app.pot", app.text("app.pot") + '\nmsgid "Save"\nmsgstr ""\n')
    app.sync("y", redo=True)
    assert all(each in app.text("cs.po") for each in ("nplurals=3", "# checked", "Openx", "catsy", "Savey"))
    assert (app.reviewed("cs"), app.settles()) == ([("Open", "Openx")], True)


def test_two_branches_merge_and_the_edit_rate_is_by_model(tmp_path):
    def git(commands):
        subprocess.run(commands, shell=True, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, check=True)

    app = App(tmp_path, ["{lang}.properties"])
    app.write("en.properties", "z=Open the file\n1=a b\n2=c d\n3=e f\nk=Save it\n")
    app.write(".gitattributes", "/translate.lock merge=union\n")
    app.sync()
    git("git init -qb main && git add -A && git commit -m A && git checkout -b side")
    app.write("en.properties", "m=Print it\n" + app.text("en.properties"))
    app.sync("y")
    git("git commit -am B && git checkout main")
    app.write("en.properties", app.text("en.properties") + "n=Send it\n")
    app.sync("y")
    git("git commit -am C && git merge side")
    app.edit("de.properties", "Sendy ity", "Sendy das")
    assert (app.check(), app.reviewed()) == ([], [("Send it", "Sendy das")])
    rates = {
        model: (each.strings, each.changed, each.edits, each.words)
        for (_, model), each in edits_by_model(app.repository).items()
    }
    assert rates == {"x": (5, 0, 0, 11), "y": (2, 1, 1, 4)}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["en.json"], "files.0: write {lang} where"),
        (["{lang}.ini"], "files.0: end the source and the target in one format's suffix"),
        ([{"source": "*.md", "target": "{lang}/a.md"}], "files.0.target: give it the same wildcards"),
        (["web/{lang}.json"], "no file is called web/en.json"),
    ],
)
def test_a_fault_in_the_settings_is_named(tmp_path, files, message):
    with pytest.raises(NmtError, match=message):
        App(tmp_path, files).sync()


def test_renamed_files_and_keys_keep_their_authors(tmp_path):
    app = App(tmp_path, ["{lang}/*.json"])
    app.write("en/a.json", json.dumps(FIRST))
    app.sync()
    app.edit("de/a.json", "Printx itx", "Druck")
    for tag in ("en", "de"):
        (tmp_path / tag / "a.json").rename(tmp_path / tag / "b.json")
        app.edit(f"{tag}/b.json", '"a"', '"z"')
    app.edit("en/b.json", "Open the file", "Delete it")
    app.sync("y")
    assert (app.reviewed(), json.loads(app.text("de/b.json"))["z"]) == ([("Print it", "Druck")], "Deletey ity")
    assert app.settles()


def test_a_list_whose_length_a_person_changed_is_never_matched_by_place(tmp_path):
    app = App(tmp_path, ["{lang}.json"])
    app.write("en.json", '{"l": ["Open", "Save"]}')
    app.sync()
    app.write("de.json", '{"l": ["Savex"]}')
    assert "another length" in str(*app.sync().findings)
    app.write("en.json", '{"l": ["New", "Open", "Save"]}')
    app.write("de.json", '{"l": ["Neu", "Auf", "Savex"]}')
    app.sync()
    assert (app.reviewed(), app.asked) == ([("New", "Neu"), ("Open", "Auf")], [])


@pytest.mark.parametrize(
    ("suffix", "source", "target"),
    [
        (".yml", "f: Cats\nz: Go\n", "f:\n  one: Kot\n  few: Kota\n  other: Kotov\n"),
        (".yml", "f:\n  one: A cat\n  other: Cats\nz: Go\n", "f: Koty\n"),
        (".json", '{"f": "A cat", "f_plural": "Cats", "z": "Go"}', '{"f_0": "Kot", "f_1": "Kota", "f_2": "Kotov"}'),
        (".yml", "a: Open\nf: Cats\nz: Go\n", "a: &s Kot\nf: *s\n"),
        (".xml", WRITERS[".xml"]({"f": "Cats", "z": "Go"}), WRITERS[".xml"]({"f": "@string/cat"})),
    ],
)
def test_a_persons_own_shape_for_a_string_stays_until_its_source_changes(tmp_path, suffix, source, target):
    app = App(tmp_path, [f"{{lang}}{suffix}"], ["ru"])
    app.write(f"en{suffix}", source)
    app.write(f"ru{suffix}", target)
    app.sync()
    assert all(word in app.text(f"ru{suffix}") for word in [*re.findall(r"Kot\w*|\*s|@string", target), "Gox"])
    assert ("atsx" in app.text(f"ru{suffix}"), app.settles()) == (False, True)
    app.edit(f"en{suffix}", "Cats", "Dogs")
    assert any(each.kind == "retired" for each in app.sync().findings)
    assert ("Dogsx" in app.text(f"ru{suffix}"), app.settles()) == (True, True)


def test_a_copied_rails_file_gets_its_own_language_key(tmp_path):
    app = App(tmp_path, ["{lang}.yml"], ["de", "fr"])
    for tag, word in (("en", "Save"), ("de", "Save"), ("fr", "Garder")):
        app.write(f"{tag}.yml", f"en:\n  a: Open\n  b: {word}\n")
    assert "fr.yml:1: it has no key of en.yml" in app.sync(fails=True).failures[0]
    assert app.text("de.yml") == "de:\n  a: Openx\n  b: Savex\n"


def test_a_changed_plural_keeps_its_singular_and_an_obsolete_entry_comes_back(tmp_path):
    app = App(tmp_path, [{"source": "a.pot", "target": "{lang}.po"}])
    plural = 'msgid "A cat"\nmsgid_plural "{}"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\n\n'
    app.write("a.pot", plural.format("Big cats", "", "") + 'msgid "Open"\nmsgstr ""\n')
    app.write("de.po", plural.format("Cats", "Katze", "Katzen") + '#~ msgid "Open"\n#~ msgstr "Auf"\n')
    app.sync()
    assert re.findall(r'\nmsgstr\S* "(.+)"', app.text("de.po")) == ["Katze", "Bigx catsx", "Auf"]
    assert app.settles()


def test_a_review_is_kept_when_xcode_sets_its_key_aside(tmp_path):
    app = App(tmp_path, ["a.xcstrings"])
    app.write("a.xcstrings", json.dumps(catalog({"k": "Open it"}), indent=2))
    app.sync()
    app.edit("a.xcstrings", "Openx itx", "Auf")
    app.edit("a.xcstrings", '"k": {', '"k": {"extractionState": "stale",')
    assert [each.kind for each in app.sync().findings] == ["retired"]
    assert (app.reviewed(), app.settles()) == ([("Open it", "Auf")], True)


def test_a_new_string_brings_its_namespace_and_a_limit_is_only_its_own_comments(tmp_path):
    app = App(tmp_path, ["{lang}.xml"])
    limited = '<string name="a">Open</string> <!-- [CHAR LIMIT=4] -->\n<string name="maxlength.1">Save</string>\n'
    app.write("en.xml", f"<resources>\n{limited}</resources>")
    app.sync()
    app.write("en.xml", f'<resources xmlns:x="urn:x">\n{limited}<string name="c">Go <x:g>%s</x:g></string></resources>')
    app.sync()
    assert ('xmlns:x="urn:x"' in app.text("de.xml"), app.check()) == (
        True,
        ["de.xml:2: 'a': too long: 5 characters, of at most 4"],
    )
