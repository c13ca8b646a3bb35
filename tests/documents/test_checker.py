"""The checker refuses just what each platform refuses or shows wrongly, on strings that are damaged at random."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape

import polib
import pytest

from nmt.engine.formats.detect import document_kind
from nmt.engine.text.markup import Syntax
from nmt.engine.text.units import Unit
from nmt.engine.text.validity import fault_of

pytestmark = pytest.mark.external
MODULES = Path(__file__).parents[2] / ".tools/node_modules"
STRINGS = 1500


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


needs_modules = pytest.mark.skipif(not (MODULES / "@formatjs").exists(), reason="`make test-all` installs it, with npm")


def damaged(sources, extras):
    """Pairs of a source and its pieces, of which up to two are dropped, moved, added, replaced or cut short."""
    chance, pairs = random.Random(0), set()
    for _ in range(STRINGS):
        source = chance.choice(sources)
        pieces = source.split("·")
        for _ in range(chance.randrange(3)):
            place, other = chance.randrange(len(pieces)), chance.randrange(len(pieces))
            match chance.randrange(5):
                case 0:
                    pieces[place] = ""
                case 1:
                    pieces[place], pieces[other] = pieces[other], pieces[place]
                case 2:
                    pieces.insert(place, chance.choice(extras))
                case 3:
                    pieces[place] = chance.choice(extras)
                case 4:
                    pieces[place] = pieces[place][:-1]
        if text := "".join(pieces).strip():
            pairs.add((source.replace("·", ""), text))
    return sorted(pairs)


def faults_in(suffix, write, pairs):
    """As `nmt sync --check` judges the strings of two such files."""
    source, target = (
        document_kind(f"a{suffix}")(
            f"a{suffix}", write({f"k{key}": each[side] for key, each in enumerate(pairs)}), "en", "de"
        )
        for side in (0, 1)
    )
    return [
        target.leaves[key].fault or fault_of(source.unit(key, node.text, node), source.parts(target.leaves[key].text))
        for key, node in source.leaves.items()
    ]


def assert_agreement(pairs, faults, refused):
    rows = list(zip(pairs, faults, refused, strict=True))
    assert 0.1 < sum(map(bool, refused)) / len(rows) < 0.9
    differences = [row for row in rows if bool(row[1]) != bool(row[2])]
    assert not differences, "\n".join(
        map(str, [f"{len(differences)} of {len(rows)}", *differences[:: len(differences) // 25 + 1]])
    )


def printed(*command, given):
    return subprocess.check_output(command, input=given, text=True).splitlines()


GETTEXT = {
    "c": (
        ["Got ·%d· of ·%s", "Is ·%5.2f·%%· of ·%ld", "%2$s· has ·%1$u"],
        ["%", "%s", "%d", "%i", "%1$d", "%2$s", "%%"],
    ),
    "python": (["Got ·%d· of ·%s", "Hi ·%(name)s·, ·%(count)d·%%"], ["%", "%s", "%d", "%(name)s", "%(other)s", "%%"]),
    "python-brace": (["Hi ·{name}·, ·{count}", "{0}· of ·{1}"], ["{", "}", "{{", "{name}", "{other}", "{2}"]),
    "qt": (["Copy ·%1· to ·%2"], ["%", "%1", "%3", "%%"]),
    "javascript": (["Got ·%d· of ·%s"], ["%", "%s", "%d", "%%"]),
    "php": (["Got ·%d· of ·%s", "%2$s· has ·%1$d"], ["%", "%s", "%d", "%1$d", "%2$s", "%%"]),
}


@needs("msgfmt")
@pytest.mark.parametrize("flag", GETTEXT)
def test_msgfmt(tmp_path, flag):
    pairs, catalog = damaged(*GETTEXT[flag]), polib.POFile(wrapwidth=0)
    for key, (source, target) in enumerate(pairs):
        catalog.append(polib.POEntry(msgctxt=str(key), msgid=source, msgstr=target, flags=[f"{flag}-format"]))
    catalog.save(path := str(tmp_path / "a.po"))
    said = subprocess.run(["msgfmt", "--check-format", path, "-o", "/dev/null"], capture_output=True, text=True).stderr
    lines = str(catalog).split("\n")
    reasons = {lines[int(line) - 3]: reason for line, reason in re.findall(r"a\.po:(\d+): (.*)", said)}
    faults = [fault_of(Unit([source], syntax=Syntax(flag=flag)), [target]) for source, target in pairs]
    refused = [reasons.get(f'msgctxt "{key}"') for key in range(len(pairs))]
    for key, (_, target) in enumerate(pairs):
        if flag != "qt" and re.search(r"%(\d\$)? o", target.replace("%%", "")):
            refused[key] = "msgfmt takes the start of `% of` for an octal number"
    assert_agreement(pairs, faults, refused)


# For each line, it prints why the format fails, or which of the arguments it no longer shows.
JAVA = """class Judge { public static void main(String[] kind) {
  var lines = new java.util.Scanner(System.in);
  while (lines.hasNextLine()) {
    var pair = lines.nextLine().split("\\t");
    var verdict = "";
    try {
      for (int count : new int[] {0, 1, 4711}) for (int changed = 0; changed < 3; changed++) {
        Object[] all = {"Ada", count, new java.util.Date(0)}, others = {"Bob", count + 5000, new java.util.Date(1L << 35)};
        var other = all.clone();
        other[changed] = others[changed];
        var shows = new boolean[2];
        for (int side = 0; side < 2; side++)
          shows[side] = !shown(kind[0], pair[side], all).equals(shown(kind[0], pair[side], other));
        if (count > 1 && shows[0] != shows[1]) verdict = "argument " + changed;
        if (kind[0].equals("message") && shown(kind[0], pair[1], all).matches(".*\\\\{\\\\d.*")) verdict = "syntax shows";
      }
    } catch (RuntimeException error) { verdict = error.getClass().getName(); }
    System.out.println(verdict);
  }}
  static String shown(String kind, String format, Object[] all) {
    return kind.equals("message") ? java.text.MessageFormat.format(format, all) : String.format(format, all);
  }}"""


def java_verdicts(save, kind, pairs):
    return printed("java", save("Judge.java", JAVA), kind, given="".join(f"{own}\t{theirs}\n" for own, theirs in pairs))


def android_strings(strings):
    items = (f'<string name="{key}">"{escape(text)}"</string>\n' for key, text in strings.items())
    return f"<resources>\n{''.join(items)}</resources>"


@needs("java")
@needs("aapt2")
def test_aapt2_and_javas_formatter(save, tmp_path):
    sources = ["Hi ·%s·, go", "%1$s· has ·%2$d· files", "%1$s· has ·%2$d·%%· in ·%3$tB"]
    pairs = damaged(sources, ["%", "%s", "%d", "%1$s", "%1$d", "%2$s", "%4$s", "%%", "%n", "%2$,d", "%2$.1f"])
    refused = java_verdicts(save, "printf", pairs)
    for start in range(0, len(pairs), 20):  # aapt2 names only so many errors
        strings = {f"k{key}": text for key, (_, text) in enumerate(pairs[start : start + 20])}
        path = save("values/strings.xml", android_strings(strings))
        said = subprocess.run(["aapt2", "compile", path, "-o", tmp_path], capture_output=True, text=True).stderr
        for line, reason in re.findall(r"xml:(\d+): error: (.*)", said):
            refused[start + int(line) - 2] = reason
    assert_agreement(pairs, faults_in(".xml", android_strings, pairs), refused)


@needs("java")
def test_javas_message_format(save):
    extras = ["{", "}", "{0}", "{3}", "{x}", "{1,number}", "{0,nummer}"]
    pairs = damaged(["Hi ·{0}·, go", "{0}· has ·{1,number}"], [*extras, "''", "'{0}'"])
    pairs += damaged(["{0}·: ·{1,choice,·0#none·|·1#one·|·1<·{1}· files·}"], extras)
    faults = faults_in(".properties", lambda all_of: "".join(f"{key}={text}\n" for key, text in all_of.items()), pairs)
    refused = java_verdicts(save, "message", pairs)
    for key, (_, target) in enumerate(pairs):
        if re.search(r"choice,[^{}]*\|\{[^{}]*\}\}", target):
            refused[key] = "Java leaves out a last choice that has no number"
    assert_agreement(pairs, faults, refused)


def node_verdicts(judge, pairs):
    script = f"""{judge}
    for (const [source, target] of JSON.parse(require("fs").readFileSync(0, "utf8"))) {{
      try {{ console.log(judge(source, target) || ""); }} catch (error) {{ console.log(error.message); }}
    }}"""
    return printed("node", "-e", script, given=json.dumps(pairs))


@needs("node")
@needs_modules
def test_formatjs():
    judge = f"""const {{parse, TYPE}} = require("{MODULES}/@formatjs/icu-messageformat-parser");
    const names = (parts, plural) => parts.flatMap((each) =>
      each.type == TYPE.literal ? [] : each.type == TYPE.pound ? ["shows " + plural] :
      each.type == TYPE.tag ? [(each.children.length ? "tag " : "empty ") + each.value, ...names(each.children, plural)] :
      !each.options ? ["shows " + each.value, "takes " + each.value] :
      ["takes " + each.value, ...Object.entries(each.options).flatMap(([key, branch]) =>
        [...(each.type == TYPE.select ? ["key " + key] : []), ...names(branch.value, each.value)])]);
    const judge = (source, target) => {{
      const own = names(parse(source)), theirs = names(parse(target));
      return theirs.find((each) => !own.includes(each) && !each.startsWith("shows")) ||
        own.find((each) => !theirs.includes(each) && !each.startsWith("key"));
    }};"""
    sources = [
        "{name}· has ·{n, plural, ·one {·#· file·}· ·other {·#· files·}·}",
        "{who, select, ·female {·She·}· ·other {·They·}·}· saw ·<b>·{name}·</b>",
    ]
    pairs = damaged(sources, ["{", "}", "{name}", "{nom}", "<b>", "</b>", "<i>", " few {x}", "#", "''", "{n, number}"])
    assert_agreement(pairs, faults_in(".json", json.dumps, pairs), node_verdicts(judge, pairs))


@needs("node")
@needs_modules
def test_i18next():
    judge = f"""const i18next = require("{MODULES}/i18next");
    i18next.init({{lng: "de", showSupportNotice: false, resources: {{de: {{translation: {{app: "⒞"}}}}}}}});
    const values = (source) => source.includes("total") ? {{name: "⒜", total: 47}} : {{name: "⒜"}};
    const judge = (source, target) => {{
      const [own, theirs] = [source, target].map((text) => i18next.t("absent", {{defaultValue: text, ...values(source)}}));
      const isLost = ["⒜", "47", "⒞"].some((each) => own.includes(each) != theirs.includes(each));
      return (isLost || /[{{]|gone/.test(theirs)) && theirs;
    }};"""
    sources = ["Hi ·{{name}}·, go", "{{name}}· has ·{{total}}· in ·$t(app)"]
    pairs = damaged(
        sources, ["{{name}}", "{{ name }}", "{{- name}}", "{{Name}}", "{{nom}}", "$t(gone)", "{{total, number}}"]
    )
    assert_agreement(pairs, faults_in(".json", json.dumps, pairs), node_verdicts(judge, pairs))
