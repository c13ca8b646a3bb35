"""What a person approved comes back as it was written."""

import shutil

import pytest
from catalogs import changed_entries, load, package_catalogs
from engines import engine

from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.units import Unit
from nmt.engine.text.validity import string_fault

TEXT, HTML = Syntax(), Syntax(Format.HTML)
WRITTEN = [
    ("%s sent %d files", "%2$d fichiers envoyés par %1$s"),
    ("Size: 10 MB", "Taille\u00a0: 10\u202fMo"),
    ("Name\tSize", "Nom\tTaille"),
    ("&Open file", "Ouvrir le fic&hier"),
    ("Fee for %s", "Frais > 5 % ou 3 $ pour %s"),
    ("See https://a.example/en", "Voir https://a.example/fr"),
    ('<a href="en" title="Help">Go</a>', '<a href="fr" title="Aide">Aller</a>'),
    ("Press <kbd>Ctrl</kbd>", "Drücke <kbd>Strg</kbd>"),
    ("%Y-%m-%d", "%d.%m.%Y"),
    ("{n, plural, one {# file} other {# files}}", "{n, plural, one {# plik} few {# pliki} other {# plików}}"),
    ("Go <img/>home", "<img/> Heim gehen"),
    ("Cafe", "Cafe\u0301 "),
]


@pytest.mark.parametrize(("source", "target"), WRITTEN)
def test_an_exact_match_is_untouched_and_passes_as_a_correction(source, target):
    (result,) = engine(str.upper, WRITTEN).translate([source])
    assert (result.text, result.origin, result.warnings) == (target, "memory", [])
    assert string_fault(source, target, TEXT) is None


@pytest.mark.parametrize(
    ("source", "target", "syntax"),
    [
        ("%s sent %u files", "%2$u fichiers envoyés par %1$s", TEXT),
        ("{who} sent {n} files", "{n} fichiers envoyés par {who}", TEXT),
        ("  Fee for {who}\n", "  Frais > 5 % ou 3 $ pour {who}\n", TEXT),
        ("Open file", "Ouvrir le fichier", TEXT),
        ("See https://b.example", "Voir https://b.example", TEXT),
        ("<b>Size</b>: 10 MB", "<b>Taille</b>\u00a0: 10\u202fMo", HTML),
        ('<p><a href="en" title="Help">Go</a></p>', '<p><a href="fr" title="Aide">Aller</a></p>', HTML),
        ("<p>Press <kbd>Ctrl</kbd></p>", "<p>Drücke <kbd>Strg</kbd></p>", HTML),
        ("Press <kbd>Alt</kbd>", "Drücke <kbd>Alt</kbd>", HTML),
        ('Go <img src="a"/>home', '<img src="a"/> Heim gehen', HTML),
        ("Fee for %s", "Frais &gt; 5 % ou 3 $ pour %s", HTML),
    ],
)
def test_only_the_codes_that_differ_are_exchanged(source, target, syntax):
    assert engine(str.upper, WRITTEN).translate([source], syntax)[0].text == target


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("Hello {a}", "Hallo {a}, tschüss {a}"),
        ("On %Y-%m-%d by {a}", "Am %d.%m.%Y von {a}"),
        ("Save {a}", "{a}  speichern\nbitte <br/><i>jetzt</i>"),
        (
            "Got {a, plural, one {# file} other {# files}}",
            "Ma {a, plural, one {# plik} few {# pliki} other {# plików}}",
        ),
    ],
)
def test_a_renamed_placeholder_changes_nothing_else(source, target):
    (result,) = engine(str.upper, [(source, target)]).translate([source.replace("{a", "{name")])
    assert (result.text, result.warnings) == (target.replace("{a", "{name"), [])


@pytest.mark.parametrize(
    ("entry", "unit", "warning"),
    [
        ('msgctxt "state"\nmsgid "Open"\nmsgstr "Offen"', Unit(["Open"], context="verb"), "another context: state"),
        ('#, c-format\nmsgid "Got %d"\nmsgstr "%ld da"', Unit(["Got %d"], syntax=Syntax(flag="c")), "%ld stands for"),
        (
            '#, c-format\nmsgid "Hi %s"\nmsgstr "%s: 9 %"',
            Unit(["Hi %s"], syntax=Syntax(flag="c")),
            "A percent sign is written %%",
        ),
        ('msgid "Hello\\n"\nmsgstr "Hallo"', Unit(["Hello\n"]), "line breaks"),
    ],
)
def test_an_entry_that_may_not_fit_is_not_approved(save, entry, unit, warning):
    (outcome,) = engine(str.upper).with_files([save("de.po", entry)]).translate_units([unit])
    assert (outcome.origin, outcome.is_approved, warning in outcome.warnings[0]) == ("memory", False, True)


def test_text_of_the_memory_stays_text_in_a_page():
    own = engine(str.upper, [("Hello", "Hallo <script>a</script>"), ("A &amp; B", "A&nbsp;&amp; B")])
    results = own.translate(["Hello", "A &amp; B"], HTML)
    assert [each.text for each in results] == ["Hallo &lt;script&gt;a&lt;/script&gt;", "A&nbsp;&amp; B"]


def test_the_entry_with_the_same_placeholders_wins():
    own = engine(str.upper, [("Delete {file}", "Die {file} löschen"), ("Delete {folder}", "Den {folder} löschen")])
    assert own.translate(["<b>Delete {file}</b>"])[0].text == "<b>Die {file} löschen</b>"


CONTEXTS = """
msgctxt "verb"\nmsgid "Open"\nmsgstr "Öffnen"
msgctxt "state"\nmsgid "Open"\nmsgstr "Offen"
"""


def test_the_same_context_wins_and_a_real_conflict_gets_a_warning(save):
    own = engine(str.upper).with_files([save("de.po", CONTEXTS)])
    verb, state, neither = own.translate_units([Unit(["Open"], context=context) for context in ("verb", "state", "")])
    texts = [(TEXT.render(each.parts), each.warnings, each.is_approved) for each in (verb, state, neither)]
    assert texts == [("Öffnen", [], True), ("Offen", [], True), ("Offen", ["the memory also has: Öffnen"], False)]


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("%d files", "Dateien", "%d is missing"),
        ("%d files", "%s Dateien", "%s stands for the source's %d"),
        ("{n, plural, other {# files}}", "{n, plural, one {# Datei}}", "the plural has no branch other"),
        ("%s has %d", "%d hat %s", "%d stands for the source's %s"),
        ("%s has %s", "%2$s hat %s", "it numbers some"),
        ("Hi %(name)s", "Hallo %(name)", "%(name)s is missing"),
        ("Hi", "Hallo {name}", "the source has no {name}"),
        ('<a href="{url}">Go</a>', '<a href="{uri}">Los</a>', "the source has no {uri}"),
        ("{n, plural, other {# of {all}}}", "{n, plural, other {# von {alle}}}", "the source has no {alle}"),
        ("{n, plural, other {# files}}", "{n, plural, other {# Dateien}", "a brace is not closed"),
    ],
)
def test_a_broken_string_is_told_with_its_reason(source, target, reason):
    assert string_fault(source, target, TEXT).startswith(reason)


def changes_in(catalogs, tmp_path):
    assert catalogs
    return [
        each
        for path, language in catalogs
        for each in changed_entries(path, engine(str.upper, target_lang=language), tmp_path / "a.po")
    ]


@pytest.mark.parametrize("language", ["fr", "pl", "he", "ja", "fa", pytest.param("*", marks=pytest.mark.quality)])
def test_no_entry_of_django_changes(tmp_path, language):
    found = [(path, path.parts[-3]) for path in package_catalogs("django", f"{language}/LC_MESSAGES/*.po")]
    translated = [(path, tag) for path, tag in found if not tag.startswith("en") and load(path).translated_entries()]
    assert changes_in(translated, tmp_path) == []


@pytest.mark.quality
@pytest.mark.parametrize(("archive", "language"), [("interface-de.tar.xz", "de"), ("fr/interface.tar.xz", "fr")])
def test_no_entry_of_libreoffice_changes(shared, tmp_path, archive, language):
    shutil.unpack_archive(shared / "libreoffice" / archive, tmp_path, filter="data")
    assert changes_in([(path, language) for path in sorted(tmp_path.glob("*.mo"))], tmp_path) == []
