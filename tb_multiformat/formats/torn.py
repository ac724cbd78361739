"""Tells a last line that was cut off in a number from one that only lacks its newline."""

from __future__ import annotations

import re
from collections.abc import Sequence

_NUMBER = re.compile(rb"[+-]?(?P<whole>\d+)(?P<fraction>\.\d*)?(?P<exponent>[eE][+-]?\d*)?")
_DECIMAL_COMMA = re.compile(rb"(?<=\d),")
_LINES_COMPARED, _FEWEST_COMPARED = 8, 2
_FULL_MARKS = (1, 100)


def is_torn(last_line: bytes, above: Sequence[bytes]) -> bool:
    """Whether it ends in a number that lacks digits which like lines above have in that place."""
    if b";" in last_line or b"\t" in last_line:
        last_line, *above = (_DECIMAL_COMMA.sub(b".", line) for line in (last_line, *above))
    numbers = [*_NUMBER.finditer(last_line)]
    if not numbers or (last := numbers[-1]).end() < len(last_line):
        return False
    template = _template(last_line)
    like = [line for line in above if _template(line).startswith(template)][-_LINES_COMPARED:]
    found = ([*_NUMBER.finditer(line)][len(numbers) - 1 :] for line in like)
    usual = [each[0] for each in found if each]
    if not last[0][-1:].isdigit():  # `0.` or `1e-`, unless the lines end as sentences do.
        ends_so = (each.string[each.end() - 1 : each.end() + 1] for each in usual)
        return not any(end.endswith(b".") for end in ends_so) if usual else last[0] == b"0."
    return len(usual) >= _FEWEST_COMPARED and _is_shorter(last, usual)


def _template(line: bytes) -> bytes:
    return b"".join(_NUMBER.sub(b"0", line).split())


def _is_shorter(last: re.Match[bytes], usual: list[re.Match[bytes]]) -> bool:
    """Floats are printed without their final zeros, so one missing digit is no evidence."""
    sizes = [abs(float(each["whole"] + (each["fraction"] or b""))) for each in (last, *usual)]
    if sizes[0] in _FULL_MARKS and sizes[0] >= max(sizes):  # An accuracy of `1.0`.
        return False
    if last["exponent"] or all(each["exponent"] for each in usual[-_FEWEST_COMPARED:]):
        lengths = [len(each["exponent"]) for each in usual if each["exponent"]]
        return len(last["exponent"] or b"") < min(lengths, default=0)
    part = "fraction" if any(each["fraction"] for each in usual) else "whole"
    length, *lengths = (len(each[part] or b"") for each in (last, *usual))
    is_fixed_width = min(lengths) == max(lengths)
    return length + 1 < min(lengths) and (is_fixed_width or 2 * length < max(lengths))
