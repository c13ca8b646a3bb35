"""A sample of each of the apps' formats. «a|b» is a in the English file, and b in the German one."""

import io
import re
import zipfile

JSON = """{
  "help" : "«Help|Hilfe»",
  "menu": {"open": "«Open the \\"file\\"|Öffne die \\"Datei\\"»", "size": 12, "on": true, "none": null},
  "steps": ["«Open|Öffne»", "«the {{name}}\\nfile|die {{name}}\\nDatei»"],
  "file_one": "«One file|Eine Datei»", "file_other": "{{count}} «files|Dateien»",
  "@help": {"description": "Help"}, "empty": "", "link": "https:\\/\\/a.example\\/the"
}
"""
ARB = """{
  "@@locale": "«en|de»",
  "count": "{n, plural, one {«One file|Eine Datei»} other {{n} «files|Dateien»}}",
  "@count": {"description": "the files", "placeholders": {"n": {"type": "int"}}},
  "help": "«Help|Hilfe»"
}
"""
YAML = """# 😀 the file
---
«en|de»:
  help: &help «Help|Hilfe»  # the file
  again: *help
  menu:
    open: '«Open the|Öffne die» ''«file|Datei»'''
    "now": "«now|jetzt»: %{time}"
    size: 12
    both: [12, «the file|die Datei»]
    order:
    - :year
  long: |
    «Open|Öffne»
    «the file|die Datei»
  files:
    one: «One file|Eine Datei»
    other: "%{count} «files|Dateien»"
  steps:
    - «Open|Öffne»
    - name: «file|Datei»
      shown: no
"""
ANDROID = """<?xml version="1.0"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- the file -->
    <string name="help">«Help|Hilfe»</string>
    <string name="app" translatable="false">the file</string>
    <string name="same">@string/help</string>
    <color name="now">#fff</color>
    <string name="open">«Open|Öffne» <b>«the|die»</b> \\'«file|Datei»\\' &amp;</string>
    <string name="kept"><xliff:g id="n">%1$s the</xliff:g>\\n«now|jetzt»</string>
    <string name="at">\\@ «the file|die Datei»</string>
    <string name="page"><![CDATA[<i>«Help|Hilfe»</i>]]></string>
    <plurals name="files">
        <item quantity="one">«One file|Eine Datei»</item>
        <item quantity="other">%d «files|Dateien»</item>
    </plurals>
    <string-array name="steps">
        <item>«Open|Öffne»</item>
        <item>@string/help</item>
    </string-array>
</resources>
"""
PROPERTIES = """# the file
! now

help = «Help|Hilfe»
open\\ now:«Open the \\
    file|\\u00d6ffne die Datei»
count={0} «files|Dateien», it''s «now|jetzt»
empty
"""
STRINGS = """/* the file */
"help" = "«Help|Hilfe»"; // now
open = "«Open the \\"file\\"|Öffne die \\"Datei\\"»\\n%1$@";
"""
XCSTRINGS = """{
  "sourceLanguage" : "en",
  "strings" : {
    "Help" : {«

|
      "localizations" : {
        "de" : {
          "stringUnit" : {
            "state" : "needs_review",
            "value" : "Hilfe"
          }
        }
      }
»    },
    "Open" : {
      "localizations" : {
        "de" : {"stringUnit" : {"state" : "translated", "value" : "Auf"}}
      }
    },
    "the file" : {
      "shouldTranslate" : false
    }
  },
  "version" : "1.0"
}
"""
SRT = """1
00:00:01,000 --> 00:00:02,000
«Open the|Öffne die»

2
00:00:02,100 --> 00:00:03,000
«file now|Datei jetzt».

3
00:00:04,000 --> 00:00:05,000
{\\an8}- <i>«Help|Hilfe»!</i>
- «One file|Eine Datei».
"""
VTT = """WEBVTT - the file

NOTE the file

now
00:01.000 --> 00:02.000 line:0
<v Help>«Open the|Öffne die»
«file|Datei» &amp; «Help|Hilfe»
"""
APPS = {
    ".json": JSON,
    ".arb": ARB,
    ".yml": YAML,
    ".xml": ANDROID,
    ".properties": PROPERTIES,
    ".strings": STRINGS,
    ".xcstrings": XCSTRINGS,
    ".srt": SRT,
    ".vtt": VTT,
}
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def sides(both):
    return [re.sub(r"«([^|]*)\|([^»]*)»", rf"\{side}", both) for side in (1, 2)]


def run(text, properties=""):
    return f'<w:r>{properties and f"<w:rPr>{properties}</w:rPr>"}<w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs):
    return f"<w:p>{''.join(each if each.startswith('<') else run(each) for each in runs)}</w:p>"


def docx(*blocks, header="Help", footnote="the file"):
    spaces, kind = (
        f'xmlns:w="{_WORD}" xmlns:r="{_RELATIONS}"',
        "application/vnd.openxmlformats-officedocument.wordprocessingml",
    )

    def relations(*each):
        listed = "".join(
            f'<Relationship Id="{name}" Type="{_RELATIONS}/{name}" Target={target}/>' for name, target in each
        )
        return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{listed}</Relationships>'

    types = (("document", "document.main"), ("header1", "header"), ("footnotes", "footnotes"))
    section = '<w:sectPr><w:headerReference w:type="default" r:id="header"/></w:sectPr>'
    members = {
        "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        + "".join(f'<Override PartName="/word/{part}.xml" ContentType="{kind}.{name}+xml"/>' for part, name in types)
        + "</Types>",
        "_rels/.rels": relations(("officeDocument", '"word/document.xml"')),
        "word/_rels/document.xml.rels": relations(
            ("header", '"header1.xml"'),
            ("footnotes", '"footnotes.xml"'),
            ("hyperlink", '"https://a.example" TargetMode="External"'),
        ),
        "word/document.xml": f"<w:document {spaces}><w:body>{''.join(blocks)}{section}</w:body></w:document>",
        "word/header1.xml": f"<w:hdr {spaces}>{paragraph(header)}</w:hdr>",
        "word/footnotes.xml": f'<w:footnotes {spaces}><w:footnote w:type="separator" w:id="0"><w:p/></w:footnote>'
        f'<w:footnote w:type="continuationSeparator" w:id="1"><w:p/></w:footnote>'
        f'<w:footnote w:id="2">{paragraph(footnote)}</w:footnote></w:footnotes>',
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def field(code, result):
    marks = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end"))
    return f"{next(marks)}<w:r><w:instrText>{code}</w:instrText></w:r>{next(marks)}{run(result)}{next(marks)}"


LINK = field('HYPERLINK "https://b.example"', "files")
MANUAL = docx(
    paragraph(
        run("Op", '<w:lang w:val="en-GB"/>'),
        '<w:proofErr w:type="spellStart"/>',
        "en the ",
        run("fi", "<w:b/>"),
        run("le", "<w:b/>"),
        '<w:r><w:footnoteReference w:id="2"/></w:r>',
    ),
    paragraph(f'<w:hyperlink r:id="hyperlink">{run("Help")}</w:hyperlink>', " now ", field("REF a", "the")),
    f"<w:tbl><w:tr><w:tc>{paragraph('One', '<w:r><w:tab/></w:r>', LINK)}</w:tc></w:tr></w:tbl>",
    paragraph(f"<w:r><w:pict><w:txbxContent>{paragraph('now')}</w:txbxContent></w:pict></w:r>", "the files"),
)


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}
