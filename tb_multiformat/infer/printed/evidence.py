"""The lines that a console log's plan is made from: the telling rows of each kind of line."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tb_multiformat.infer import evidence
from tb_multiformat.infer.evidence import Evidence
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import Kind, Printout
from tb_multiformat.model.series import Ints
from tb_multiformat.model.table import Table

MOST_KINDS = 4000
_TEXTS_OF_A_SETTING = 100
_LONGEST_TEXT = 16 << 10
_PLAIN = ReadOptions()


@dataclass(frozen=True)
class PrintedEvidence:
    """Each kind's first rows, and the rows of other kinds that stand next to those.

    As with a table's evidence, it is bounded, and does not depend on where blocks are cut.
    """

    rows: int = 0
    """How many lines it has seen."""
    kinds: Mapping[Kind, Evidence] = field(default_factory=dict)
    texts: Mapping[int, str] = field(default_factory=dict)
    """By line: the first of each kind, and those that may be settings."""
    last_lines: Mapping[Kind, int] = field(default_factory=dict)
    has_too_many_kinds: bool = False
    _last_anchor: int = 0
    """The latest line that was among its kind's first."""

    @property
    def tables(self) -> dict[Kind, Table]:
        return {kind: each.kept for kind, each in self.kinds.items() if each.kept}

    @property
    def size(self) -> int:
        """How many rows are kept. It grows whenever they change."""
        return sum(table.rows for table in self.tables.values())

    @property
    def is_complete(self) -> bool:
        """Whether it holds every row so far."""
        return all(each.rows <= evidence.HEAD_ROWS for each in self.kinds.values())

    def with_block(self, block: Printout, start: int) -> PrintedEvidence:
        """`start` is the number of lines before the block. Those seen already are passed over."""
        tables = {kind: table.from_line(self.rows + 1) for kind, table in block.kinds.items()}
        new = [kind for kind, table in tables.items() if table.rows and kind not in self.kinds]
        new.sort(key=lambda kind: tables[kind].line_numbers[0])
        room = MOST_KINDS - len(self.kinds)
        kinds = {**self.kinds, **dict.fromkeys(new[:room], Evidence())}
        tables = {kind: table for kind, table in tables.items() if table.rows and kind in kinds}
        texts, last_lines = dict(self.texts), dict(self.last_lines)
        heads: list[Ints] = [np.empty(0, np.int64)]
        for kind, table in tables.items():
            seen, lines = kinds[kind].rows, table.line_numbers
            heads.append(lines[: max(evidence.HEAD_ROWS - seen, 0)])
            wanted = max((_TEXTS_OF_A_SETTING if kind.setting else 1) - seen, 0)
            texts.update({n: block.text(n)[:_LONGEST_TEXT] for n in lines[:wanted].tolist()})
            last_lines[kind] = lines.item(-1)
        anchors = np.concatenate(heads)
        for kind, so_far in kinds.items():
            table = tables.get(kind) or Table({}, 0, lines=anchors[:0])
            if so_far.rows + table.rows > evidence.HEAD_ROWS:
                below = table.line_numbers.searchsorted(anchors)
                is_awaited = self._last_anchor > self.last_lines.get(kind, 0)
                wanted_rows = np.concatenate([below - 1, below, [0] * is_awaited]).astype(np.int64)
                kinds[kind] = so_far.with_block(table, _PLAIN, wanted_rows)
            elif table.rows:
                kinds[kind] = so_far.with_block(table, _PLAIN)
        is_full = self.has_too_many_kinds or len(new) > room
        last_anchor = int(anchors.max(initial=self._last_anchor))
        return PrintedEvidence(start + block.rows, kinds, texts, last_lines, is_full, last_anchor)
