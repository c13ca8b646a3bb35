"""What nmt writes, as each platform's own code reads it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from engines import translated
from samples import APPS, MANUAL, sides

from nmt.engine.formats.base.document import edited
from nmt.engine.formats.detect import document_kind
from nmt.engine.text.units import Outcome

pytestmark = pytest.mark.external
I18NEXT = Path(__file__).parents[2] / ".tools/node_modules/i18next"
TEXTS = [" @a  'b' \"c\" \\ ", "?x\n\ty & <z> é😀", "=#!: d"]
JAVA = """class Read { public static void main(String[] names) throws Exception {
  var all = new java.util.Properties();
  all.load(new java.io.FileInputStream(names[0]));
  System.out.write(java.text.MessageFormat.format(all.getProperty("count"), 3).getBytes("UTF-8"));
  for (var key : new java.util.TreeSet<>(all.stringPropertyNames()))
    System.out.write(("|" + key + "|" + all.getProperty(key)).getBytes("UTF-8"));
  System.out.flush();
}}"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def with_text(suffix, text, but=None):
    document = document_kind(f"a{suffix}")("a", sides(APPS[suffix])[0], "en", "de")
    return edited(document.text, document.edits({unit: Outcome([text]) for unit in document.units if unit.key != but}))


@needs("java")
@pytest.mark.parametrize("text", TEXTS)
def test_java_reads_the_properties(save, text):
    path = save("a.properties", with_text(".properties", text, but="count"))
    found = subprocess.check_output(["java", save("Read.java", JAVA), path]).decode().split("|")
    assert found == [
        "3 files, it's now",
        "count",
        "{0} files, it''s now",
        "empty",
        text,
        "help",
        text,
        "open now",
        text,
    ]


@needs("aapt2")
@pytest.mark.parametrize("text", TEXTS)
def test_aapt2_reads_the_strings(save, tmp_path, text):
    subprocess.run(
        ["aapt2", "compile", save("values-de/strings.xml", with_text(".xml", text)), "-o", tmp_path], check=True
    )
    dump = subprocess.run(["aapt2", "dump", "apc", *tmp_path.glob("*.flat")], capture_output=True, check=True)
    shown = re.sub(r"\n +(?=\t)", "\n", (dump.stdout + dump.stderr).decode())
    assert shown.count(text) == 8, shown


@needs("node")
@pytest.mark.skipif(not I18NEXT.exists(), reason="needs i18next: `make test-all` installs it where npm is")
def test_i18next_finds_every_plural_form(save):
    script = f"""const i18next = require({json.dumps(str(I18NEXT))});
    i18next.init({{lng: "cs", showSupportNotice: false, resources: {{cs: {{translation: require(process.argv[1])}}}}}});
    console.log(JSON.stringify([1, 3, 1.5, 9].map((count) => i18next.t("file", {{count}}))));"""
    path = save("cs.json", translated(save("en.json", sides(APPS[".json"])[0]), "cs"))
    printed = subprocess.check_output(["node", "-e", script, path], text=True).splitlines()[-1]
    assert json.loads(printed) == ["Eine Datei", "3 Dateien", "1.5 Dateien", "9 Dateien"]


@needs("soffice")
def test_libreoffice_opens_the_document(save, tmp_path):
    path, profile = save("de.docx", translated(save("en.docx", MANUAL))), f"-env:UserInstallation=file://{tmp_path}/own"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "html", "--outdir", tmp_path, path], check=True)
    page = " ".join((tmp_path / "de.html").read_text().split())
    assert re.search(
        r"Öffne die <b>Datei</b>.*sdfootnote.*href=\"https://a.example/?\">Hilfe</a>.*<td.*Dateien", page
    ), page
