"""`nmt sync` on files without keys."""

import pytest
from apps import App
from hypothesis import given
from hypothesis import strategies as st
from samples import APPS, docx, members_of, paragraph, run, sides

from nmt.engine.sync.repository import Repository

WRITERS = {
    ".md": lambda texts: "# Help\n\n" + "".join(f"{each}\n\n" for each in texts) + "```\nthe code\n```\n",
    ".html": lambda texts: (
        '<html lang="en"><body><h1>Help</h1>\n' + "".join(f"<p>{each}</p>\n" for each in texts) + "</body></html>"
    ),
    ".txt": lambda texts: "Help\n\n" + "\n\n".join(texts),
}
FIRST = ["Open the file.", "Close the old window now.", "Print it.", "Send the report."]


@pytest.fixture(params=WRITERS)
def app(request, tmp_path):
    app = App(tmp_path, [f"docs/{{lang}}/**/*{request.param}"])
    app.source, app.target = (f"docs/{tag}/guide/a{request.param}" for tag in ("en", "de"))
    app.release = lambda texts: app.write(app.source, WRITERS[request.param](texts))
    app.between = "</p>\n<p>" if request.param == ".html" else "\n\n"
    app.release(FIRST)
    app.sync()
    return app


def in_order(app, *texts):
    places = [app.text(app.target).find(text) for text in texts]
    return min(places) >= 0 and places == sorted(places)


def test_an_edit_of_one_paragraph_survives_changes_to_the_others(app):
    assert app.settles()
    app.edit(app.target, "Openx thex filex.", "Datei\nauf.")
    app.edit(app.target, "Closex thex oldx windowx nowx.", "Altes Fenster zu.")
    assert app.takes_note()
    app.release(["Save it.", FIRST[3], FIRST[0], "Close the new window now."])
    result = app.sync("y")
    assert in_order(app, "Helpx", "Savey ity.", "Sendx", "Datei\nauf.", "Closey they newy")
    assert ("Print" in app.text(app.target), "Altes" in app.text(app.target)) == (False, False)
    assert [each.kind for each in result.findings if "Altes Fenster zu." in each.message] == ["retired"]
    assert app.reviewed() == [(FIRST[1], "Altes Fenster zu."), (FIRST[0], "Datei auf.")]
    app.sync("z", redo=True)
    assert in_order(app, "Helpz", "Savez", "Datei\nauf.", "Closez")
    assert app.settles()


def test_an_insertion_adds_one_line_to_the_lock(app):
    before = set(app.text("translate.lock").splitlines())
    app.release([FIRST[0], "Save it.", *FIRST[1:]])
    app.sync()
    after = set(app.text("translate.lock").splitlines())
    assert (len(after - before), before - after) == (1, set())


def test_paragraphs_that_a_person_added_split_or_joined_stay(app):
    app.edit(app.target, "Openx thex filex.", f"Openx thex filex.{app.between}Ein Hinweis.")
    app.edit(app.target, f"Printx itx.{app.between}Sendx thex reportx.", "Drucken und senden.")
    assert app.takes_note()
    for ending in ("today.", "again."):
        app.release(["Save it.", FIRST[0], f"Close the old window {ending}", *FIRST[2:]])
        app.sync()
        assert in_order(app, "Savex", "Openx", "Ein Hinweis.", f"{ending[:-1]}x.", "Drucken und senden.")
        assert ("Sendx" in app.text(app.target), "Printx" in app.text(app.target), app.settles()) == (
            False,
            False,
            True,
        )
    assert app.reviewed() == []


def test_a_translation_from_before_the_first_run_is_adopted_or_left_whole_but_never_misaligned(app):
    (app.root / "translate.lock").unlink()
    before = app.text(app.target)
    app.release(["Save it.", *FIRST])
    assert [each.kind for each in app.sync().findings] == ["stale"]
    assert (app.text(app.target), app.reviewed()) == (before, [])
    (app.root / "translate.lock").unlink()
    app.release(FIRST)
    app.sync("y", redo=True)
    assert (app.text(app.target), len(app.reviewed())) == (before, 5)


def test_a_removed_page_goes_unless_people_worked_on_it(app):
    other = app.source.replace("/a.", "/b.")
    app.write(other, app.text(app.source))
    app.sync()
    app.edit(app.target, "Printx itx.", "Drucken.")
    for name in (app.source, other):
        (app.root / name).rename(app.root / name.replace("guide/", ""))
    assert [each.file for each in app.sync().findings if each.kind == "kept"] == [app.target]
    assert [path.stem for path in (app.root / app.target).parent.iterdir()] == ["a"]
    assert "Drucken." in app.text(app.target.replace("guide/", ""))
    assert app.settles()


def test_changed_code_follows_the_source_and_markup_stays_as_a_person_wrote_it(tmp_path):
    app = App(tmp_path, [{"source": "*.md", "target": "*.{lang}.md"}])
    app.write("a.md", '---\ntitle: Help\n---\n\nOpen **the** [file](a.md "Tip").\n\n```\nold\n```\n\n> Save\n> it.\n')
    app.sync()
    app.edit("a.de.md", "**thex**", "_die_")
    app.edit("a.md", "old", "new")
    assert app.check() == ["a.de.md:1: a.md has changed outside its text"]
    app.sync()
    assert (
        app.text("a.de.md")
        == '---\ntitle: Helpx\n---\n\nOpenx _die_ [filex](a.de.md "Tipx").\n\n```\nnew\n```\n\n> Savex itx.\n'
    )
    assert (app.asked, app.settles(), len(list(tmp_path.glob("*.md")))) == ([], True, 2)


@pytest.mark.parametrize("suffix", WRITERS)
@given(
    releases=st.lists(st.lists(st.sampled_from([*FIRST, "Save it."]), min_size=1, max_size=5), min_size=2, max_size=3)
)
def test_any_releases_give_what_a_first_run_would(tmp_path_factory, suffix, releases):
    apps = [App(tmp_path_factory.mktemp("app"), [f"{{lang}}{suffix}"]) for _ in range(2)]
    for app, own in zip(apps, (releases, releases[-1:]), strict=True):
        for texts in own:
            app.write(f"en{suffix}", WRITERS[suffix](texts))
            app.sync()
    assert (apps[0].text(f"de{suffix}"), apps[0].settles()) == (apps[1].text(f"de{suffix}"), True)


def test_subtitles_are_made_anew_until_a_person_touches_them(tmp_path):
    app = App(tmp_path, ["{lang}.srt"])
    app.write("en.srt", sides(APPS[".srt"])[0])
    app.sync()
    app.edit("en.srt", "00:00:0", "00:01:0")
    app.sync("y")
    assert all(each in app.text("de.srt") for each in ("00:01:01,000", "Openy they", "<i>Helpy!</i>"))
    app.edit("de.srt", "Helpy!", "Hilfe!")
    assert app.takes_note()
    edited = app.text("de.srt")
    app.edit("en.srt", "file now", "door now")
    assert [each.kind for each in app.sync("z", redo=True).findings] == ["stale"]
    assert (app.text("de.srt"), app.kinds()) == (edited, [("stale", "*")])
    app.accept()
    assert (app.settles(), app.text("de.srt"), app.reviewed()) == (True, edited, [])


def test_a_word_document_that_a_person_saved_is_left_whole_and_the_run_goes_on(tmp_path):
    app = App(tmp_path, ["{lang}.docx"], ["de", "fr"])
    app.write("en.docx", docx(paragraph("Open ", run("it", "<w:b/>")), paragraph("Save it")))
    app.sync()
    app.write("de.docx", saved := docx(paragraph("Mach ", run("es", "<w:b/>"), " auf"), paragraph("Sav", "ex itx")))
    app.write("en.docx", docx(paragraph("Print it"), paragraph("Save it")))
    assert [(each.file, each.kind) for each in app.sync("y").findings] == [("de.docx", "stale")]
    assert (tmp_path / "de.docx").read_bytes() == saved
    assert paragraph("Printy ity") in members_of((tmp_path / "fr.docx").read_bytes())["word/document.xml"]


def test_a_persons_order_cut_and_code_comments_are_not_taken_for_other_text(tmp_path):
    app = App(tmp_path, ["{lang}.md"])
    app.write("en.md", "- Apple\n- Bread\n- Cheese\n")
    app.sync()
    app.write("de.md", "- Cheesex\n- Breadx\n- Applex\n")
    assert app.settles()
    (tmp_path / "de.md").unlink()
    app.write("en.md", "Red one.\n\nGreen two.\n\nBlue three. Black four.\n\n# End\n\n```\n# note\n```\n\nGo.\n")
    app.sync()
    app.write("de.md", "Rot. Grün.\n\nBlau.\n\nSchwarz.\n\n# Endx\n\n```\n# Notiz\n```\n\nLos.\n")
    assert app.reviewed() == [("Go.", "Los.")]
    app.edit("en.md", "Go.", "Stop.\n\nGo.")
    app.sync()
    assert app.text("de.md").endswith("# Notiz\n```\n\nStopx.\n\nLos.\n")


def test_only_a_language_whose_files_or_records_have_changed_is_read_again(tmp_path, monkeypatch):
    app, read, original = App(tmp_path, ["{lang}.txt"], ["de", "fr"]), [], Repository.open
    app.write("en.txt", "One\n\nTwo\n")
    app.sync()
    monkeypatch.setattr(Repository, "open", lambda own, job: read.append(job.language) or original(own, job))
    app.sync()
    app.edit("fr.txt", "Twox", "Deux")
    app.sync()
    app.edit("translate.lock", '"One", "Onex"', '"Old", "Onex"')
    app.sync()
    assert read == ["fr", "de", "fr"]
