"""A file's review, and the corrections that come of it."""

import os
import stat
import time

import pytest
import requests
from projects import wait_for
from servers import api

PAIR = {"source_lang": "en", "target_lang": "de"}
HEADER = r"""msgid ""
msgstr "Language: de\nContent-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=2; plural=n!=1;"
"""


@pytest.fixture(scope="module")
def server(trained, tmp_path_factory):
    project = trained.copy(tmp_path_factory.mktemp("reviews") / "project")
    with api(project) as server:
        server.project = project
        yield server


class Review:
    def __init__(self, server, name, text):
        self.server = server
        answer = requests.post(f"{server.url}/reviews", params=PAIR | {"name": name}, data=text.encode()).json()
        self.id, self.rows = answer["id"], answer["segments"]

    def put(self, row, text=None):
        row = self.rows[row]
        return requests.put(f"{self.server.url}/reviews/{self.id}/{row['number']}", json={"text": text or row["text"]})

    def correct(self, row, text):
        """As the page does."""
        answer = self.put(row, text).json()
        correct(self.server, **{key: answer[key] for key in ("source", "target", "context", "form")}).raise_for_status()
        return answer

    def file(self):
        return requests.get(f"{self.server.url}/reviews/{self.id}").text

    @property
    def texts(self):
        return [row["text"] for row in self.rows]


def correct(server, **fields):
    return requests.post(f"{server.url}/corrections", json=PAIR | fields)


def typed(server, text):
    lines = requests.post(f"{server.url}/sentences", json=PAIR | {"text": text}).json()
    return "\n".join(" ".join(each["text"] for each in line) for line in lines)


def test_a_source_is_one_entry_however_its_codes_are_spelt_and_its_row_shows_its_marks(server):
    source = "Tap <b>Share</b> now."
    correct(server, source=source, target="Tippe <b>Teilne</b>.")
    review = Review(server, "a.html", f"<p>{source}</p>")
    assert review.texts == ["Tippe ⟦1⟧Teilne⟦2⟧."]
    review.correct(0, "Tippe ⟦1⟧Teilen⟦2⟧.")
    assert typed(server, source) == "Tippe <b>Teilen</b>."
    assert Review(server, "a.html", f"<p>{source}</p>").texts == ["Tippe ⟦1⟧Teilen⟦2⟧."]
    assert Review(server, "a.md", "Tap **Share** now.").texts == ["Tippe ⟦1⟧Teilen⟦2⟧."]
    assert "Teilne" not in server.project.text("corrections.tsv")


def test_a_correction_holds_only_under_its_context(server):
    catalog = HEADER + "".join(
        f'\n{context}msgid "Open"\nmsgstr ""\n' for context in ('msgctxt "verb"\n', 'msgctxt "state"\n', "")
    )
    review = Review(server, "a.po", catalog)
    assert review.correct(0, "Öffnen")["repeated"] == []
    assert Review(server, "a.po", catalog).texts == ["Öffnen", *review.texts[1:]]
    review.correct(1, "Offen")
    assert Review(server, "a.po", catalog).texts == ["Öffnen", "Offen", review.texts[2]]
    withdrawn = requests.delete(f"{server.url}/corrections", json=PAIR | {"source": "Open", "context": "verb"})
    assert withdrawn.json()["target"] == "Öffnen"
    assert Review(server, "a.po", catalog).texts == [review.texts[0], "Offen", review.texts[2]]


@pytest.mark.parametrize(
    ("name", "text", "mark"),
    [("a.html", "<p>Good day<br>my dear friend</p>", "⟦1⟧"), ("a.md", "Good night<br>my dear friend", "<br>")],
)
def test_a_corrected_line_break_stays_where_it_was_put(server, name, text, mark):
    Review(server, name, text).correct(0, f"Mein lieber guter Freund,{mark}hallo")
    assert "Mein lieber guter Freund,<br>hallo" in Review(server, name, text).file()


@pytest.mark.parametrize("separator", [" ", "\n"])
def test_a_corrected_paragraph_is_used_when_it_is_typed(server, separator):
    Review(server, "a.html", "<p>It rains. We stay at home.</p>").correct(0, "Bei Regen bleiben wir daheim.")
    result = typed(server, f"It rains.{separator}We stay at home.\n\nred dog sees two blue fish")
    assert result.split() == "Bei Regen bleiben wir daheim. rot Hund zwei blau Fisch sieht".split()
    assert "\n\nrot Hund" in result


def test_a_correction_with_a_broken_tag_is_refused(server):
    assert "</b> is missing" in correct(server, source="<b>Bold</b> text", target="<b>Fetter Text").json()["error"]
    assert correct(server, source="Plain text", target="<i>Text").status_code == 400
    review = Review(server, "a.po", f'{HEADER}\nmsgid "<b>Bold</b> text"\nmsgstr ""\n')
    assert "</b> is missing" in review.put(0, "<b>Fetter Text").json()["error"]


def test_an_accepted_row_is_final_and_a_fuzzy_entry_has_a_row(server):
    new = '\nmsgid "red dog sees two blue fish"\nmsgstr ""\n'
    fuzzy = '\n#, fuzzy\nmsgid "Cut"\nmsgstr "Schnitt"\n'
    plural = '\n#, fuzzy\nmsgid "A cat"\nmsgid_plural "Cats"\nmsgstr[0] "Eine Katze"\nmsgstr[1] "Katzen"\n'
    review = Review(server, "a.po", HEADER + new + fuzzy + plural)
    assert review.texts[1:] == ["Schnitt", "Eine Katze", "Katzen"]
    assert fuzzy + plural in review.file()
    for row, left in enumerate([2, 1, 1, 0]):
        review.put(row).raise_for_status()
        assert review.file().count("fuzzy") == left
    assert review.file().endswith((fuzzy + plural).replace("#, fuzzy\n", ""))


def test_a_repeated_source_takes_the_correction_unless_it_has_its_own(server):
    review = Review(server, "a.html", "<p>See <b>it</b></p><p>See <i>it</i></p><p>See <u>it</u></p>")
    review.put(2, "Schau ⟦1⟧hin⟦2⟧")
    assert review.put(0, "Sieh ⟦1⟧es⟦2⟧").json()["repeated"] == [review.rows[1]["number"]]
    assert review.file() == "<p>Sieh <b>es</b></p><p>Sieh <i>es</i></p><p>Schau <u>hin</u></p>"


def test_a_review_outlives_a_restart_and_later_uploads_for_a_day_and_is_private(project):
    with api(project) as server:
        review = Review(server, "a.md", "red **dog** sees two blue fish\n\nred cat\n\n`x` and %s\n")
        review.put(1, "Eine Katze")
        before = review.file()
        for _ in range(101):
            Review(server, "b.txt", "red")
        assert review.file() == before
        server.kill()
    folder = project.root / ".nmt/reviews"
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))} == {0o700, 0o600}
    with api(project) as review.server:
        assert review.file() == before
        review.put(0, "Ein ⟦1⟧Hund⟦2⟧")
        assert review.file().startswith("Ein **Hund**\n\nEine Katze\n")
        os.utime(folder / review.id / "edits.jsonl", (0, time.time() - 25 * 3600))
        assert "no longer has this file" in review.file()
    with api(project):
        wait_for(lambda: not (folder / review.id).exists(), 10)
