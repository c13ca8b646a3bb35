"""Sync replaces only what it can account for, and knows a text's author wherever that text goes."""

import json
import shutil

import pytest
from apps import App
from hypothesis import given
from hypothesis import strategies as st

from nmt.engine.sync.findings import check
from nmt.engine.sync.scope import Scope
from nmt.system.errors import NmtError

STRINGS = {"a": "Open the file", "b": "Close the old window now", "c": "Print it"}
PAGE = "# Help\n\nOpen the file.\n\nClose the old window now.\n\nPrint it.\n"


@pytest.fixture
def app(tmp_path):
    app = App(tmp_path, ["{lang}/*.json"])
    app.write("en/a.json", json.dumps(STRINGS, indent=2))
    app.sync()
    return app


def german(app, name="a"):
    return json.loads(app.text(f"de/{name}.json"))


def test_keys_that_the_source_never_had_stay_and_are_no_finding(app):
    app.write("de/a.json", json.dumps(german(app) | {"a_female": "Öffne sie", "number": {"unit": "€"}}, indent=2))
    app.write("en/a.json", json.dumps({"a": STRINGS["a"]}))
    app.sync()
    assert german(app) == {"a": "Openx thex filex", "a_female": "Öffne sie", "number": {"unit": "€"}}
    assert app.settles()


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_translation_that_is_the_source_is_refused(tmp_path, link):
    app = App(tmp_path, ["{lang}.json"], ["de", "fr"])
    app.write("en.json", json.dumps(STRINGS))
    getattr(tmp_path / "de.json", link)(tmp_path / "en.json")
    assert "it is also the source en.json" in str(*app.sync(fails=True).failures)
    assert (json.loads(app.text("en.json")), "Printx" in app.text("fr.json")) == (STRINGS, True)


def test_a_translation_that_two_rules_name_is_refused(tmp_path):
    app = App(tmp_path, [{"source": f"{name}.json", "target": "{lang}.json"} for name in "ab"])
    for name in "ab":
        app.write(f"{name}.json", json.dumps({name: "Open"}))
    assert len(app.sync(fails=True).failures) == 2
    assert not (tmp_path / "de.json").exists()


@pytest.mark.parametrize(
    ("suffix", "source", "addition"),
    [
        (".properties", "a=Open\n", "# Ask the shop first\n"),
        (".properties", "a=Open\n", "own=Eigen\n"),
        (".yml", "a: Open\n", "limit: 5\n"),
        (".md", PAGE, "\n<!-- geprüft -->\n"),
        (".po", 'msgid "Open"\nmsgstr ""\n', '\n#~ msgid "Old"\n#~ msgstr "Alt"\n'),
    ],
)
def test_a_file_goes_with_its_source_only_if_every_byte_is_nmts(tmp_path, suffix, source, addition):
    app = App(tmp_path, [f"{{lang}}/*{suffix}"])
    for name in "abc":
        app.write(f"en/{name}{suffix}", source)
    app.sync()
    app.write(f"de/a{suffix}", app.text(f"de/a{suffix}") + addition)
    for name in "ab":
        (tmp_path / f"en/{name}{suffix}").unlink()
    assert sorted(each.kind for each in app.sync().findings) == ["kept", "removed"]
    assert sorted(path.stem for path in (tmp_path / "de").iterdir()) == ["a", "c"]


def test_the_machines_text_stays_the_machines_when_it_moves_to_another_file(app):
    app.write("en/b.json", json.dumps({"z": STRINGS["c"]}))
    app.write("de/b.json", json.dumps({"z": german(app)["c"]}))
    app.sync("y")
    assert app.reviewed() == []
    app.sync("z", redo=True)
    assert german(app, "b") == {"z": "Printz itz"}


def test_the_machines_text_stays_the_machines_when_git_brings_it_back(app):
    old = app.text("de/a.json")
    app.edit("en/a.json", "Print it", "Send it")
    app.sync("y", redo=True)
    app.write("de/a.json", old)
    assert (app.reviewed(), app.kinds()) == ([], [("stale", "c")])
    app.sync("z")
    assert (german(app)["c"], app.reviewed()) == ("Sendz itz", [])


def test_authors_outlast_a_run_without_the_source_and_a_move_of_the_folder(app):
    app.edit("de/a.json", "Printx itx", "Drucken")
    app.write("en/b.json", '{"k": "Go"}')
    (app.root / "en/a.json").rename(app.root / "aside")
    app.sync()
    (app.root / "aside").rename(app.root / "en/a.json")
    app.sync()
    for language in ("en", "de"):
        shutil.move(app.root / language, app.root / "web" / language)
    app.edit("translate.yaml", "{lang}/", "web/{lang}/")
    app.sync("y", redo=True)
    assert list(json.loads(app.text("web/de/a.json")).values()) == [
        "Openy they filey",
        "Closey they oldy windowy nowy",
        "Drucken",
    ]
    assert app.reviewed() == [("Print it", "Drucken")]


def test_english_left_in_a_translation_is_reported_and_neither_spreads_nor_trains(app):
    app.edit("de/a.json", "Closex thex oldx windowx nowx", STRINGS["b"])
    app.write("en/b.json", json.dumps({"k": STRINGS["b"]}))
    assert [each.kind for each in app.sync().findings] == ["untranslated"]
    assert (german(app, "b"), app.reviewed()) == ({"k": "Closex thex oldx windowx nowx"}, [])
    app.accept("b")
    assert app.settles()


def test_a_text_that_changed_with_its_source_stays_and_trains_only_once_it_is_accepted(app):
    app.edit("en/a.json", "Print it", "Print all")
    app.edit("de/a.json", "Printx itx", "Alles drucken")
    for _ in range(2):
        assert [each.kind for each in app.sync(redo=True).findings] == ["stale"]
        assert (german(app)["c"], app.reviewed(), app.kinds()) == ("Alles drucken", [], [("stale", "c")])
    assert [each.key for each in app.accept()] == ["c"]
    assert (app.reviewed(), app.settles()) == ([("Print all", "Alles drucken")], True)


def test_an_accepted_finding_comes_back_when_the_text_changes(app):
    app.edit("en/a.json", "Print it", "Print {name}")
    app.sync()
    app.edit("de/a.json", "Printx {name}", "Drucken")
    assert app.kinds() == [("placeholder", "c")]
    assert (app.accept("a"), len(app.accept("c")), app.settles()) == ([], 1, True)
    app.edit("de/a.json", "Drucken", "Druck")
    assert app.kinds() == [("placeholder", "c")]


def test_a_page_that_has_drifted_is_left_whole_and_the_run_goes_on(tmp_path):
    app = App(tmp_path, ["{lang}/*.md"])
    for name in "ab":
        app.write(f"en/{name}.md", PAGE)
    app.write("de/a.md", own := "---\nautor: Büro\n---\n\n# Hilfe\n\nDatei öffnen, Fenster schließen.\n")
    assert [(each.file, each.kind) for each in app.sync().findings] == [("de/a.md", "stale")]
    assert (app.text("de/a.md"), "Printx" in app.text("de/b.md"), app.reviewed()) == (own, True, [])
    app.accept()
    assert app.settles()
    app.edit("en/a.md", "Print it", "Send it")
    assert ([each.kind for each in app.sync().findings], app.text("de/a.md")) == (["stale"], own)


def test_a_regional_file_over_its_parent_stays_sparse(tmp_path):
    app = App(tmp_path, ["{lang}.json"], ["de", "de-AT"])
    app.write("en.json", json.dumps(STRINGS))
    app.write("de-AT.json", own := '{"c": "Ausdrucken"}')
    app.sync()
    assert (app.text("de-AT.json"), app.settles()) == (own, True)


def test_an_omitted_plural_form_is_no_finding_and_none_comes_from_another_key(tmp_path):
    app = App(tmp_path, ["{lang}.json"], ["fr"])
    forms = {"n_one": "{{count}} sheep", "n_other": "{{count}} sheep"}
    app.write("en.json", json.dumps(forms))
    app.write("fr.json", json.dumps({"n_one": "{{count}} mouton", "n_other": "{{count}} moutons"}))
    assert app.check() == []
    app.write("en.json", json.dumps(forms | {"title": "{{count}} sheep"}))
    app.sync()
    assert json.loads(app.text("fr.json"))["title"] == "{{count}} sheepx"


def test_other_line_ends_change_nothing_and_the_marks_of_a_conflict_are_named(app):
    for name in ("en/a.json", "de/a.json", "translate.lock"):
        app.edit(name, "\n", "\r\n")
    assert (app.settles(), app.reviewed()) == (True, [])
    app.edit("de/a.json", '  "c"', '<<<<<<< HEAD\r\n  "c": "A"\r\n=======\r\n  "c"')
    app.edit("de/a.json", "}", ">>>>>>> side\r\n}")
    assert app.check() == ["de/a.json:4: git has left the marks of a conflict here. Resolve it."]


def test_ignored_keys_a_glossary_and_patterns(tmp_path):
    app = App(tmp_path, ["{lang}.json"], ignore=["brand", "*.url"], glossary="terms.csv", patterns=["§[a-z]+§"])
    app.write("terms.csv", "en,de\nfile,AKTE\n")
    app.write("en.json", '{"k": "Open §name§ file", "brand": {"a": "Go far"}, "x": {"url": "here"}}')
    app.sync()
    assert (json.loads(app.text("de.json")), app.settles()) == ({"k": "Openx §name§ AKTE"}, True)
    app.edit("de.json", "§name§", "§nom§")
    assert app.kinds() == [("placeholder", "k")]


def test_a_scope_names_languages_and_files(tmp_path):
    app = App(tmp_path, ["{lang}/*.json"], ["de", "fr"])
    for name in "ab":
        app.write(f"en/{name}.json", json.dumps(STRINGS))
    app.sync(scope=Scope(["FR"], [tmp_path / "en/b.json"]))
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("[df]*/*")) == ["fr/b.json"]
    assert [each.message for each in check(app.repository, Scope(files=[tmp_path / "fr"]))] == ["fr/a.json is missing"]
    for scope, message in ((Scope(["it"]), "has no language it"), (Scope(files=[tmp_path / "c"]), "c is no source")):
        with pytest.raises(NmtError, match=message):
            check(app.repository, scope)


STEPS = st.tuples(st.sampled_from(["reword", "edit", "rename", "drop", "sync", "redo"]), st.sampled_from("abc"))


@given(steps=st.lists(STEPS, max_size=10))
def test_no_history_loses_a_persons_text_or_trains_on_a_wrong_pair(tmp_path_factory, steps):
    app, source = App(tmp_path_factory.mktemp("app"), ["{lang}.json"]), dict(STRINGS)
    app.write("en.json", json.dumps(source))
    app.sync()
    written_for, in_the_file = {}, set()
    for number, (step, letter) in enumerate([*steps, ("sync", "a")]):
        target = json.loads(app.text("de.json"))
        key = next((each for each in source if each[0] == letter), None)
        if step in ("sync", "redo"):
            in_the_file |= set(target.values()) & set(written_for)
            app.sync("y", redo=step == "redo")
            assert all(text in app.text("de.json") + app.text("translate.lock") for text in in_the_file)
            assert all(written_for[text] == own for own, text in app.reviewed())
            continue
        if key and step == "reword":
            source[key] = f"{STRINGS[letter]} {'again ' * number}soon"
        elif key and step == "rename":
            source[f"{letter}{number}"] = source.pop(key)
        elif key and step == "drop" and len(source) > 1:
            del source[key]
        elif key in target and step == "edit":
            in_the_file.discard(target[key])
            target[key] = f"Text Nummer {number}."
            written_for[target[key]] = source[key]
        app.write("en.json", json.dumps(source))
        app.write("de.json", json.dumps(target))
