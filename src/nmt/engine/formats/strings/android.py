"""Android's string resources."""

import html
import re
import zlib
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from nmt.engine.formats.base.document import edited, with_attributes
from nmt.engine.formats.base.markup import DECLARATION, Span, escaped, local_name, parse_document, xml_items
from nmt.engine.formats.base.request import Format
from nmt.engine.formats.base.tree import Node, fault_at
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.strings.resource import Resource, format_syntax
from nmt.engine.text.markup import Platform, Syntax
from nmt.engine.text.segment import Code, Kind, Parts, joined, spelt
from nmt.engine.text.units import Unit

_TAG = r"""<(?:[^>"']|"[^"]*"|'[^']*')*+>"""
_KEPT = r"<(?P<g>(?:\w+:)g)\b[^>]*(?<!/)>.*?</(?P=g)>"  # xliff:g
_PIECE = re.compile(rf"<!\[CDATA\[(?P<data>.*?)\]\]>|<!--.*?-->|(?P<code>{_KEPT}|{_TAG})|(?P<text>[^<]+)", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_CHARACTER = re.compile(r'\\u[0-9a-fA-F]{4}|\\.|"|[ \t\r\n]+', re.DOTALL)
_SPACES = " \t\r\n"
_CONTROLS = {"n": "\n", "t": "\t"}
_SPELLINGS = str.maketrans(
    {sign: f"\\{sign}" for sign in "\\'\""} | {sign: f"\\{letter}" for letter, sign in _CONTROLS.items()}
)
_DIRECTIVE = r"%(?:\d+\$)?[-+#0,]*[\d.]*[sSdf]|%\d+\$[-+#0,]*[\d.]*[A-Za-z]|%[tT][A-Za-z]\b|%0\d[xX]"
_TEMPLATE_ARGUMENT = r"\^[1-9]"  # of TextUtils.expandTemplate
_OLD_CODES = {"he": "iw", "id": "in", "yi": "ji"}  # under which Android looks for these languages


class AndroidStrings(Resource):
    """A node's text is XML without Android's own escapes."""

    suffixes = (".xml",)
    declaration = DECLARATION
    has_references = has_plural_keys = is_generic = shares_keys = True

    @cached_property
    def _spans(self) -> dict[Any, Span]:
        return parse_document(self.text, self.name)

    def parse(self) -> Node:
        root = next(iter(self._spans))
        if local_name(root) != "resources":
            raise fault_at(
                self.name,
                self.text,
                self._spans[root].start,
                f"its root is <{local_name(root)}>, not Android's <resources>. Give a strings.xml.",
            )
        return Node("", 0, len(self.text), children=[self._resource(*each) for each in xml_items(root, self._spans)])

    def _resource(self, element: Any, node: Node) -> Node:
        kind, product = local_name(element), element.get("product", "default")
        if kind == "item" and element.get("type") == "string":
            kind = "string"
        name = element.get("name", "") + ("" if product == "default" else f"@{product}")
        node.key = name if kind == "string" else f"{kind}/{name}"
        if element.get("translatable") == "false":
            return node
        if kind == "string":
            self._read_value(element, node)
        elif kind in ("plurals", "string-array"):
            node.children, node.is_list, node.detail = [], kind == "string-array", kind
            for index, (item, child) in enumerate(xml_items(element, self._spans)):
                quantity = re.compile(r"""quantity\s*=\s*["']\w+""").search(self.text, *self._spans[item][:2])
                child.key, child.name_end = item.get("quantity") or str(index), quantity.end() if quantity else 0
                self._read_value(item, child)
                node.children.append(child)
        return node

    def _read_value(self, element: Any, node: Node) -> None:
        span = self._spans[element]
        raw = self.text[span.content_start : span.content_end]
        if raw.lstrip().startswith(("@", "?")) or span.content_start == span.end:  # a reference, or <string/>
            return
        start = span.content_start + len(raw) - len(raw.lstrip(_SPACES))
        node.text, node.value = self._unescaped(raw, element), (start, start + len(raw.strip(_SPACES)))
        node.detail = (
            "item" if element.get("type") is None and local_name(element) == "item" else element.get("formatted")
        )
        node.fault = _spelling_fault(raw)

    def _unescaped(self, raw: str, element: Any) -> str:
        is_quoted = False

        def plain(found: re.Match[str]) -> str:
            nonlocal is_quoted
            if found[0] == '"':
                is_quoted = not is_quoted
                return ""
            if found[0][0] != "\\":
                return found[0] if is_quoted else " "
            return chr(int(found[0][2:], 16)) if len(found[0]) == 6 else _CONTROLS.get(found[0][1], found[0][1])

        def piece(found: re.Match[str]) -> str:
            text = found["data"] or self._with_entities(found["text"] or "", element)
            return found["code"] or html.escape(_CHARACTER.sub(plain, text), quote=False)

        return _PIECE.sub(piece, raw.strip(_SPACES)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _with_entities(self, text: str, element: Any) -> str:
        """The file's own, such as &appname;, are written out."""
        if "&" not in text:
            return text
        own = element.getroottree().docinfo.internalDTD
        values = {each.name: each.content or "" for each in own.iterentities()} if own is not None else {}
        return html.unescape(re.sub(r"&([\w.-]+);", lambda found: values.get(found[1], found[0]), text))

    def parts(self, text: str) -> Parts:
        return joined(
            [_code(each["code"]) if each["code"] else html.unescape(each[0]) for each in _PIECE.finditer(text)]
        )

    def syntax(self, text: str, node: Node | None) -> Syntax:
        detail = node.detail if node else None
        platform = Platform.OTHER if detail in ("false", "item") else Platform.ANDROID  # aapt2 checks only a <string>
        syntax = (
            Syntax(platform=platform) if detail == "false" else format_syntax(text, "java-printf", _DIRECTIVE, platform)
        )
        return replace(syntax, patterns=(_TEMPLATE_ARGUMENT,)) if re.search(_TEMPLATE_ARGUMENT, text) else syntax

    def comments(self, node: Node) -> list[str]:
        return [*super().comments(node), *_COMMENT.findall(self.text, *node.value)]

    def outdated_with(self, key: str, source: Self, are_copies: bool) -> list[Node]:
        """A string whose attribute `formatted` has changed."""
        own, theirs = self.leaves.get(key), source.leaves.get(key)
        return [own] if own and theirs and own.detail != theirs.detail else []

    def is_copied(self, node: Node) -> bool:
        """The app falls back on its default for all else, and Lint refuses a copy of what is not translatable."""
        return node.has_text

    def completed(self, text: str) -> str:
        root, own = re.search(r"<resources\b[^>]*>", text), next(iter(self._spans)).nsmap
        lacking = {
            f"xmlns:{name}": escaped(space)
            for name, space in own.items()
            if f"<{name}:" in text and f"xmlns:{name}" not in text
        }
        return edited(text, [(*root.span(), with_attributes(root[0], lacking))]) if root else text

    def spelt(self, parts: Parts, node: Node, unit: Unit) -> str:
        is_data = self.text.startswith("<![CDATA[", node.value[0]) and all(
            isinstance(each, str) for each in unit.source
        )
        text = spelt(parts, lambda own: (str if is_data else escaped)(own.translate(_SPELLINGS)))
        # Android trims the ends, joins spaces, and takes a leading @ or ? for a reference.
        text = re.sub(rf"{_TAG}|(^ | $|(?<= ) )", lambda found: r"\u0020" if found[1] else found[0], text)
        text = re.sub("^[@?]", r"\\\g<0>", text)
        if is_data:
            return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"
        return text + "".join(_COMMENT.findall(self.text, *node.value))

    @classmethod
    def spelt_language(cls, tag: str, path: str) -> str:
        language, *rest = re.split("[-_]", tag)
        language = _OLD_CODES.get(language, language)
        if len(rest) == 1 and re.fullmatch("[A-Za-z]{2}", rest[0]):
            return f"{language}-r{rest[0].upper()}"
        return "+".join(["b", language, *rest]) if rest else language


def _spelling_fault(raw: str) -> str:
    text = "".join(each["data"] or html.unescape(each["text"] or "") for each in _PIECE.finditer(raw))
    if re.search(r"\\u(?![0-9a-fA-F]{4})", text.replace("\\\\", "")):
        return r"a \u lacks its four digits"
    unquoted = re.sub(r'"[^"]*"?', "", re.sub(r"(?s)\\.", "", text))
    return "an apostrophe needs a backslash" if "'" in unquoted else ""


def _code(tag: str) -> Code:
    name = re.split(r"[\s/>]", tag.lstrip("</"), maxsplit=1)[0]
    if re.fullmatch(_KEPT, tag, re.DOTALL):
        return Code(Kind.PLACEHOLDER, html.unescape(re.sub(_TAG, "", tag)), native=tag)
    if tag.endswith("/>"):
        return (
            Code(Kind.BREAK, "<br/>", name, True, tag)
            if name == "br"
            else Code(Kind.MARK, '<x id="0"/>', name, True, tag)
        )
    if tag.startswith("</"):
        return Code(Kind.CLOSE, "</g>", name, True, tag)
    return Code(Kind.OPEN, f'<g id="{zlib.crc32(name.encode()) % 100_000}">', name, True, tag)


FORMATS = (Format("android", document=AndroidStrings, xml_roots=("resources",), trust=approved),)
