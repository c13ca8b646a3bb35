"""What stands around the strings: comments, references, lists, and the lock after a merge."""

import json

import pytest
from apps import App

PAGE = "# Help\n\nOpen the file.\n\nClose the window.\n\nPrint it for me.\n\nMail it to me.\n\nSave it all.\n"
XLIFF = (
    '<xliff version="1.2"><file source-language="en"><body>\n<trans-unit id="a">{}</trans-unit>\n</body></file></xliff>'
)


@pytest.fixture
def synced(tmp_path):
    def synced(suffix, source, target=None):
        app = App(tmp_path, [f"{{lang}}{suffix}"])
        app.write(f"en{suffix}", source)
        if target:
            app.write(f"de{suffix}", target)
        app.sync()
        return app

    return synced


def android(item):
    return f"<resources>\n{item}\n</resources>\n"


def array(*items):
    return android(f'<string-array name="l">{"".join(f"<item>{each}</item>" for each in items)}</string-array>')


@pytest.mark.parametrize(
    ("suffix", "source", "target", "changed"),
    [
        (".yml", "g:\n  a: Open\nb: Go\n", "g: # Notiz\n  a: Auf\nb: Los\n", "b: Go\n"),
        (".arb", '{"a": "Open", "b": "Go"}', '{"a": "Auf", "@a": {"description": "Notiz"}, "b": "Los"}', '{"b": "Go"}'),
        (
            ".xml",
            android('<string name="a">Open</string>'),
            android('<string name="a">Auf<!-- Notiz --></string>'),
            android('<string name="a">Shut</string>'),
        ),
        (
            ".xlf",
            XLIFF.format("<source>Open</source>"),
            XLIFF.format("<source>Open</source><target>Auf</target><alt-trans><target>Notiz</target></alt-trans>"),
            XLIFF.format("<source>Shut</source>"),
        ),
    ],
)
def test_a_note_outlives_its_string(synced, suffix, source, target, changed):
    app = synced(suffix, source, target)
    app.write(f"en{suffix}", changed)
    app.sync()
    assert ("Notiz" in app.text(f"de{suffix}"), "Auf" in app.text(f"de{suffix}"), app.settles()) == (True, False, True)


def test_no_text_changes_through_a_yaml_alias(synced):
    own = "a: &o Auf\nown: *o\nd: &d\n  b: Zu\ne:\n  <<: *d\n"
    app = synced(".yml", "a: Open it\ne:\n  b: Shut it\n", own)
    app.edit("en.yml", "Open", "Delete")
    assert ([each.kind for each in app.sync().findings], app.text("de.yml")) == (["stale"], own)


def test_a_few_words_that_equal_their_source_are_a_persons(synced):
    app = synced(".json", '{"a": "Open it", "b": "Status", "c": "Name"}', '{"b": "Status", "c": "Name"}')
    assert json.loads(app.text("de.json")) == {"a": "Openx itx", "b": "Status", "c": "Name"}


def message(name):
    return json.dumps({"hi": {"message": f"Hello ${name}$", "placeholders": {name: {"content": "$1"}}}})


@pytest.mark.parametrize(
    ("suffix", "before", "after"),
    [
        (".xml", array("One", "Two"), array("@string/x", "One", "Two")),
        (".xml", array("One"), array("One", "@string/x")),
        (".xml", android('<string name="a">Go</string>'), android('<string name="a" formatted="false">Go on</string>')),
        (".json", '{"l": [{"t": "One", "id": 1}, {"t": "Two", "id": 2}]}', '{"l": [{"t": "Two", "id": 2}]}'),
        (".json", '{"l": ["One", null]}', '{"l": [null, "New", "One"]}'),
        (".json", '{"l": ["One", "Two"]}', '{"l": {"a": "One"}}'),
        (".json", message("user"), message("name")),
    ],
)
def test_what_nmt_copied_from_the_source_follows_it(synced, tmp_path, suffix, before, after):
    app, fresh = synced(suffix, before), App(tmp_path / "fresh", [f"{{lang}}{suffix}"])
    for each in (app, fresh):
        each.write(f"en{suffix}", after)
        assert each.check()
        each.sync()
    assert (app.text(f"de{suffix}").split(), app.settles()) == (fresh.text(f"de{suffix}").split(), True)


def test_a_list_is_left_whole_where_a_persons_items_cannot_be_followed(synced):
    app = synced(".xml", array("@string/x", "One"), own := array("@string/x", "Eins"))
    app.write("en.xml", array("One", "@string/x"))
    assert ([each.kind for each in app.sync().findings], app.text("de.xml")) == (["stale"], own)
    app = synced(".json", '{"l": ["Open it", "Close it"]}')
    app.edit("de.json", "Closex itx", "Zu")
    app.edit("en.json", '["', '["New", "')
    app.sync()
    app.accept()
    assert (json.loads(app.text("de.json")), app.reviewed()) == ({"l": ["Openx itx", "Zu"]}, [])


def test_paragraphs_that_only_stand_opposite_each_other_are_no_pair(synced):
    app = synced(".md", PAGE)
    app.edit("de.md", "Closex", "Ein Hinweis.\n\nClosex")
    app.edit("en.md", "Close", "Save your work.\n\nClose")
    assert ([each.kind for each in app.sync().findings], app.reviewed()) == (["stale"], [])
    app = synced(".txt", "Help\n\nOpen the file.\n\nPrint it now.\n", "Hilfe\n\nÖffne die Datei.\n")
    app.edit("en.txt", "Open the file.\n\n", "")
    app.sync()
    app.edit("de.txt", "Hilfe", "Die Hilfe")
    assert ([each.kind for each in app.sync().findings], app.reviewed()) == (["stale"], [])


def test_a_formatter_and_a_renamed_language_leave_the_machine_its_text(synced):
    app = synced(".md", "# Help\n\nOpen *the* file now.\n")
    app.edit("de.md", "*thex*", "_thex_")
    assert (app.takes_note(), app.reviewed()) == (True, [])
    (app.root / "de.md").rename(app.root / "de-DE.md")
    app.edit("translate.yaml", '"de"', '"de-DE"')
    assert app.reviewed("de-DE") == []


def test_a_persons_text_whose_key_and_source_have_both_changed_waits(synced):
    app = synced(".json", '{"a": "Delete the file"}', '{"a": "Datei löschen"}')
    app.write("en.json", '{"b": "Keep the folder"}')
    app.edit("de.json", '"a"', '"b"')
    assert (app.kinds(), app.reviewed()) == ([("stale", "b")], [("Delete the file", "Datei löschen")])


def test_a_merge_keeps_what_one_branch_has_accepted(synced):
    app = synced(".json", json.dumps({"a": "Hi {n}", "z": "Stop", "y": "Wait", "b": "Go"}, indent=2))
    app.edit("de.json", "Hix {n}", "Hallo")
    app.sync()
    app.merges(app.accept, lambda: app.edit("en.json", "Go", "Go on"))
    assert app.check() == []


def test_a_merge_of_a_moved_paragraph_and_a_review_passes(synced):
    app = synced(".md", PAGE)
    moved = PAGE.replace("Save it all.", "Last words.").replace("# Help\n", "# Help\n\nSave it all.\n")
    app.merges(lambda: app.write("en.md", moved), lambda: app.edit("de.md", "Printx itx forx mex.", "Drucke es."))
    assert (app.check(), app.reviewed()) == ([], [("Print it for me.", "Drucke es.")])


def test_a_merge_of_subtitles_passes(synced):
    cues = enumerate("one two three four".split(), 1)
    app = synced(".srt", "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\nLine {word}.\n\n" for n, word in cues))
    assert app.settles()
    app.merges(lambda: app.edit("en.srt", "one", "first"), lambda: app.edit("en.srt", "four", "last"))
    assert app.check() == []


@pytest.mark.parametrize(
    ("suffix", "source", "target", "is_broken"),
    [
        (".html", "<p>A <b>big</b> one</p>", "<p>Ein <b>großes Ding</p>", True),
        (".html", "<p>A <b>big</b> one</p>", "<p>Ein großes Ding</p>", False),
        (".md", "See [a](http://x.y) now.", "Siehe [b] (http://x.y) jetzt.", True),
        (".md", "Use `ls` now.", "Nimm `ls jetzt.", True),
        (".yml", "k: Hi %{a}", "k: Hallo % {a}", True),
        (".yml", "k: Hi %{a}", "k: Hallo %<a>s", False),
        (".yml", "k: Nope", "k: No", True),
        (".json", '{"k": "Costs $5"}', '{"k": "Kostet 5 $"}', False),
    ],
)
def test_a_check_finds_just_what_is_broken(synced, suffix, source, target, is_broken):
    assert bool(synced(suffix, f"{source}\n", f"{target}\n").check()) == is_broken


def test_the_syntax_of_markdowns_dialects_stays(synced):
    page = "(my-label)=\n## Head{0}\n\nPress{0} ++ctrl+alt++ or{0} [[wiki page]].\n{{: .note }}\n"
    assert synced(".md", page.format("")).text("de.md") == page.format("x")
