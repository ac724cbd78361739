"""What is said about files that were tried by their content and are no logs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.notice import Notice, UnrecognizedError

_MOST_LISTED = 5


def hedged(name: str, notices: Iterable[Notice]) -> list[Notice]:
    """Nothing said that the file is a log, so no data was dropped, and prose is not mentioned."""
    stem, suffix = split_name(name)
    said = classify(stem)
    is_hinted = suffix == ".log" or said.is_score or not said.words.isdisjoint(listed("log_stem"))
    told = (each for each in notices if is_hinted or each.kind != UnrecognizedError.kind)
    return [replace(each, level="skipped") for each in told][:1]


def abridged(refusals: list[Notice]) -> list[Notice]:
    """Of many files in one folder that were skipped for one reason, the first stands for all."""
    alike: dict[tuple[str, str], list[Notice]] = {}
    for each in refusals:
        alike.setdefault((each.kind, split_name(each.path)[1]), []).append(each)
    told = []
    for first, *others in alike.values():
        if len(others) < _MOST_LISTED:
            told += [first, *others]
        else:
            cause = f"{first.cause}; {len(others):,} more files like it were skipped here"
            told.append(replace(first, cause=cause))
    return told
