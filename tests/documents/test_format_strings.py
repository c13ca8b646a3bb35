"""Whatever the model does, gettext accepts the format strings that nmt writes."""

import gettext
import re
import shutil
import subprocess
import zlib
from functools import cache
from pathlib import Path

import polib
import pytest
from catalogs import load, package_catalogs, refilled
from engines import bad_model, engine

from nmt.engine.formats.strings.gettext_plurals import rule_of

pytestmark = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext's msgfmt")
AWKWARD = {
    "c": [
        "At %02x and %5u",
        "Got %3ld of %ls",
        "Total % d items",
        "Pad %1$*2$d now",
        "Is 100%% of %s",
        '<a href="%s">%d files</a> by %s',
    ],
    "python": ["Open %(file name)s now", "Got %-5.2f%% of %r", "See /home/%s/a.txt for %d days"],
    "python-brace": ["Use {{braces}} for {0.name:>{width}}", "Say {a[0]!r} now"],
    "java": ["It''s {0} of ''{1}''", "Use '{'braces'}' for {0,number,#.#}", "Has {0,choice,0#no file|1<{0} files} now"],
    "qt": ["Copy %L1 to %2 at 100%", "Step %1 of %10"],
    "php": ["Pad %'*10s and %-05d", "Got %2$s of %1$04d"],
    "javascript": ["Dump %j and %5.2f"],
    "ruby": ["Hi %<name>s and %{other}", "Got %-5<count>d files", "Name: %1\n"],
}
SIGNS = {"python-brace": r"\{", "java": r"\{\d|'", "qt": r"%\d"}


@cache
def real_messages():
    paths = [*package_catalogs("django", "de/LC_MESSAGES/*.po"), *package_catalogs("gramps", "de/LC_MESSAGES/*.mo")]
    paths += package_catalogs("jupyterlab-language-pack-de-DE", "*.mo")
    paths += sorted(Path("/usr/share/locale/fr/LC_MESSAGES").glob("gettext-*.mo"))
    return list({entry.msgid: entry.msgid_plural for path in paths for entry in load(path) if entry.msgid}.items())


def catalog_of(messages, flag, language):
    catalog = polib.POFile()
    catalog.metadata = {
        "Language": language,
        "Content-Type": "text/plain; charset=UTF-8",
        "Plural-Forms": rule_of(language),
    }
    for msgid, plural in messages:
        forms = {"msgid_plural": plural, "msgstr_plural": {0: plural, 1: plural}} if plural else {"msgstr": msgid}
        catalog.append(polib.POEntry(msgid=msgid, flags=[f"{flag}-format"], **forms))
    return catalog


def faults(path):
    done = subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", "/dev/null", path], capture_output=True, text=True)
    lines = path.read_text().split("\n")
    found = re.findall(r"(?m)^[^:]+:(\d+): (?!warning)(.*)", done.stderr)
    assert bool(found) == bool(done.returncode), done.stderr
    return [(cause, lines[int(number) - 2 : int(number) + 1]) for number, cause in found]


@pytest.mark.external
@pytest.mark.parametrize("language", ["fr", "ru"])
@pytest.mark.parametrize("flag", AWKWARD)
def test_a_bad_models_output_passes_msgfmt(tmp_path, flag, language):
    messages = [each for each in real_messages() if re.search(SIGNS.get(flag, "%"), each[0] + each[1])]
    messages += [*real_messages()[::100], *((text, "") for text in AWKWARD[flag])]
    own = engine(lambda text: bad_model(zlib.crc32(text.encode()))(text), target_lang=language)  # in any thread's order
    result = refilled(catalog_of(dict(messages).items(), flag, language), own, tmp_path / "a.po")
    assert faults(tmp_path / "a.po") == []
    assert sum("left untranslated, since" in entry.tcomment for entry in result) < len(result) / 100 > 1


@pytest.mark.parametrize("flag", AWKWARD)
def test_the_text_around_a_flags_directives_is_translated(tmp_path, flag):
    own = engine(lambda text: re.sub(r"^\w+", "Wort", text), target_lang="fr")
    texts = [text for text in AWKWARD[flag] if text[0] != "<"]
    result = refilled(catalog_of([(text, "") for text in texts], flag, "fr"), own, tmp_path / "a.po")
    assert [entry.msgstr for entry in result] == [re.sub(r"^\w+|(?<=0#)\w+", "Wort", text) for text in texts]


@pytest.mark.parametrize(
    ("flag", "source", "answer", "wanted"),
    [
        ("java", "The user {0}", "l'utilisateur [1]", "l''utilisateur {0}"),
        ("c", "Half of %s", "50 % de [1]", "50 %% de %s"),
        ("c", "Half of it", "50 % de cela", "50 %% de cela"),
    ],
)
def test_the_models_signs_are_escaped_as_the_flag_needs(tmp_path, flag, source, answer, wanted):
    for own in (
        engine(lambda text: answer, target_lang="fr"),
        engine(str.upper, [(source, answer.replace("[1]", source.split()[-1]))], target_lang="fr"),
    ):
        assert refilled(catalog_of([(source, "")], flag, "fr"), own, tmp_path / "a.po")[0].msgstr == wanted


@pytest.mark.parametrize(
    "language",
    "ja vi ko en de nl sv da nb nn fo es pt pt_PT pt_BR it bg el fi et he eo hu tr fr lv ga ro lt ru uk be sr hr cs sk pl sl".split(),
)
def test_plural_rules_are_gettexts(save, language):
    template = save(
        "a.pot",
        'msgid ""\nmsgstr "Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\nmsgid "a"\nmsgid_plural "b"\nmsgstr[0] ""\n',
    )
    made = subprocess.run(
        ["msginit", "--no-translator", "-l", language, "-i", template, "-o", "-"], capture_output=True, text=True
    )
    rules = polib.pofile(made.stdout).metadata["Plural-Forms"], rule_of(language)
    theirs, ours = (list(map(gettext.c2py(re.search("plural=([^;]+)", rule)[1]), range(200))) for rule in rules)
    assert ours == theirs
