"""The start of a file that was tried as a log, less its secrets."""

from __future__ import annotations

import contextlib
import csv
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import pairwise

from tb_multiformat.files.streams import PlainText
from tb_multiformat.formats.console.terminal import visible
from tb_multiformat.model.masking import Masker, known_in_text
from tb_multiformat.model.notice import UnreadableError
from tb_multiformat.model.run import ancestors
from tb_multiformat.model.secrets import MASK, SecretNames, is_secret
from tb_multiformat.reading.source import Source
from tb_multiformat.scan.inventory import Inventory

_HEAD_BYTES = 16 << 10
_MOST_LINES = 60
_NUMBER = re.compile(r"(?<![\w.+])-?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?(?![\w+=])")


def first_lines(inventory: Inventory, source: Source, masker: Masker) -> list[str]:
    """Nothing for a binary file, a link that leads outside, or a file that is nothing like a log.

    Any file without an ending is tried, a private key too. So one that gave no run is shown only
    if several of its lines, and at least half of them, hold numbers.
    """
    if not (source.parsed.runs or _may_be_a_jobs(inventory, source)):
        return []
    forms = [form for form in source.formats if source.parsed.reader in ("", form.name)]
    if not any(form.is_text and not form.needs_worker for form in forms):
        return []
    lines = _head(inventory, source).split("\n")
    lines = lines[: min(len(lines) - 1, _MOST_LINES)] or lines  # The last may be cut short.
    filled = [line for line in lines if line.strip()]
    numeric = sum(bool(_NUMBER.search(line)) for line in filled)
    if not filled or (not source.parsed.runs and numeric < max(2, len(filled) / 2)):
        return []
    columns = {column.name for column in source.parsed.columns}
    masker = masker.knowing(known_in_text("\n".join(lines), masker.names))
    return list(_masked(lines, columns, masker))


def _may_be_a_jobs(inventory: Inventory, source: Source) -> bool:
    """In a person's own folders, only a log's name says so: a bank statement holds numbers too."""
    for within in ancestors(inventory.within(source.path) or ""):
        if folder := inventory.folders.get(within):
            if folder.survey.is_personal:
                return source.options.conventional
            if folder.survey.is_project or any(claim.runs for claim in folder.claims):
                break
    return True


def _head(inventory: Inventory, source: Source) -> str:
    gzipped, encoding = source.path.lower().endswith(".gz"), source.options.encoding
    if not inventory.is_inside(source.path):
        return ""
    try:
        with inventory.disk.open(source.path) as file:
            # With a size of 0, it does not first count all that the file unpacks to.
            plain = PlainText(file, 0, gzipped=gzipped, encoding=encoding).buffered()
            head = plain.read(_HEAD_BYTES)
    except (OSError, UnreadableError, zlib.error):
        return ""
    return "" if b"\0" in head else visible(head).decode("utf-8-sig", "replace")


def _masked(lines: list[str], columns: Collection[str], masker: Masker) -> Iterator[str]:
    """A secret's name may head a column, or stand before its value, as in `api_key,abc`."""
    headers, secrets = list[str](), masker.names
    for line in lines:
        shown = masker.line(line)
        for header in headers:
            shown = _masked_below(header, shown, secrets)
        cells = _cells(line, line)
        if any(is_secret(name, "x", secrets) for name in cells):
            headers.append(line)
        for name, value in pairwise(cell.strip() for cell in cells):
            if value and value not in columns and is_secret(name, value, secrets):
                shown = shown.replace(value, MASK)
        yield shown


def _masked_below(header: str, row: str, secrets: SecretNames) -> str:
    names, cells = _cells(header, header), _cells(row, header)
    if len(names) != len(cells):
        return MASK if row.strip() else row
    pairs = zip(names, cells, strict=True)
    return _delimiter(header).join(MASK if is_secret(n, c, secrets) else c for n, c in pairs)


def _delimiter(header: str) -> str:
    return max(" ,;\t|", key=lambda mark: header.count(mark) if mark != " " else 0)


def _cells(line: str, header: str) -> list[str]:
    with contextlib.suppress(csv.Error):
        return next(
            csv.reader([line.strip(" ")], delimiter=_delimiter(header), skipinitialspace=True)
        )
    return []
