"""JSON Lines and Parquet: records with named fields, also inside Hugging Face's `translation`."""

import json
from collections.abc import Iterator
from typing import Any

from nmt.engine.formats.base.decoding import TextFile, head_text
from nmt.engine.formats.base.pairs import Pairs
from nmt.engine.formats.base.request import Format, OtherLanguagesError, Request
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.corpora.columns import HINT, find_columns
from nmt.system.errors import FileError, NmtError

PARQUET_ROWS = 100_000


def read_jsonl(file: CorpusFile, request: Request) -> Pairs:
    return _record_pairs(_json_records(request.text(file)), request, file.name)


def read_parquet(file: CorpusFile, request: Request) -> Pairs:
    return _record_pairs(enumerate(_parquet_records(file), 1), request, file.name)


def _json_records(text: TextFile) -> Iterator[tuple[int, Any]]:
    def parse(content: str, line: int) -> Any:
        try:  # numbers stay as they are written
            return json.loads(
                content.lstrip("\ufeff"), parse_int=str, parse_float=str, parse_constant=str, strict=False
            )
        except json.JSONDecodeError as error:
            raise FileError(
                text.file.name, line + error.lineno - 1, f"not valid JSON ({error.msg}). Put one object on each line."
            ) from None
        except RecursionError:
            raise FileError(text.file.name, line, "nested too deeply. Put one flat object on each line.") from None

    if (
        head_text(text.file).lstrip().removeprefix("[").lstrip().startswith("{")
        and head_text(text.file).lstrip()[0] == "["
    ):
        return enumerate(parse("".join(text.blocks()), 1), 1)
    return ((number, parse(line, number)) for number, line in enumerate(text.lines(), 1) if line.strip())


def _parquet_records(file: CorpusFile) -> Iterator[dict[str, Any]]:
    import polars as pl  # the light distribution lacks it. Its own reader, arro3, crashes on a damaged file

    try:
        table = pl.scan_parquet(file.path, glob=False)
        for start in range(0, table.select(pl.len()).collect().item(), PARQUET_ROWS):
            yield from table.slice(start, PARQUET_ROWS).collect().iter_rows(named=True)
    except pl.exceptions.PolarsError as error:
        raise NmtError(f"{file.name} is not a readable Parquet file ({error}). Get it again.") from None


def _record_pairs(records: Iterator[tuple[int, Any]], request: Request, name: str) -> Pairs:
    known: dict[tuple[str, ...], tuple[int, int] | None] = {}
    first_miss = ""
    for number, record in records:
        request.position.line = number
        if not isinstance(record, dict):
            raise FileError(
                name,
                number,
                f'not an object. Write each pair as {{"{request.source_lang}": ..., "{request.target_lang}": ...}}.',
            )
        if isinstance(record.get("translation"), dict):
            record = {key: value for key, value in record.items() if key != "translation"} | record["translation"]
        keys = tuple(record)
        if keys not in known:
            known[keys] = find_columns(list(keys), request, f"{name}:{number}", [list(map(str, record.values()))])
        columns = known[keys]
        if columns is None:
            first_miss = (
                first_miss
                or f"{name}:{number}: no fields for {' and '.join(request.languages)} among {list(keys)[:10]}. {HINT}"
            )
        if columns is None or None in (sides := [record[keys[column]] for column in columns]):
            request.skipped["untranslated"] += 1
            continue
        pair = _as_text(sides[0], name, number), _as_text(sides[1], name, number)
        tags = str(record.get("source_lang") or ""), str(record.get("target_lang") or "")
        by_role = keys[columns[0]].lower().startswith(("source", "src"))
        yield from request.oriented(pair, tags if by_role else ("", ""))
    if first_miss and not any(known.values()):
        raise OtherLanguagesError(first_miss)


def _as_text(value: Any, name: str, number: int) -> str:
    if isinstance(value, list | dict):
        raise FileError(name, number, f"a side is a list or an object, not text. {HINT}", names_option=True)
    try:
        text = (
            value.decode()
            if isinstance(value, bytes)
            else str(value).lower()
            if isinstance(value, bool)
            else str(value)
        )
        text.encode()
    except UnicodeError:
        raise FileError(name, number, "a broken character, such as half of a \\u pair. Fix or remove it.") from None
    return text


def _starts_with_an_object(head: str) -> bool:
    try:
        return head.startswith("{") and bool(json.loads(head.partition("\n")[0], strict=False))
    except (ValueError, RecursionError):
        return False


FORMATS = (
    Format("jsonl", read_jsonl, recognises=_starts_with_an_object, suffixes=(".jsonl", ".ndjson", ".json")),
    Format("parquet", read_parquet, magic=(b"PAR1",)),
)
