"""Keeps the files that have been read in cohorts, and finds those that need a precedent."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator

from tb_multiformat.infer.cohorts import Choices, Example, cohort_of, precedent
from tb_multiformat.reading.source import Source, State

_Key = tuple[str, ...]


class Cohorts:
    """Its work follows the files that were read, and not the size of their cohorts."""

    def __init__(self) -> None:
        self._examples: dict[Source, Example] = {}
        self._members: dict[_Key, dict[Choices, set[Source]]] = {}
        self._rows: dict[_Key, Counter[Choices]] = {}
        self._changed: set[_Key] = set()

    def take(self, source: Source) -> None:
        """Notes the source's latest answer."""
        if (example := source.parsed.example) != self._examples.get(source):
            self._forget(source)
            if example:
                key, self._examples[source] = cohort_of(source.path, example), example
                self._members.setdefault(key, {}).setdefault(example.choices, set()).add(source)
                self._rows.setdefault(key, Counter())[example.choices] += example.rows
                self._changed.add(key)

    def keep_only(self, sources: Collection[Source]) -> None:
        for source in self._examples.keys() - sources:
            self._forget(source)

    def _forget(self, source: Source) -> None:
        if example := self._examples.pop(source, None):
            key = cohort_of(source.path, example)
            self._members[key][example.choices].remove(source)
            self._rows[key][example.choices] -= example.rows
            if not self._members[key][example.choices]:
                del self._members[key][example.choices], self._rows[key][example.choices]

    def outliers(self) -> Iterator[Source]:
        """Gives the sources that differ from their siblings a precedent, to be read again with."""
        changed, self._changed = self._changed, set()
        for key in (each for each in changed if len(self._rows[each]) > 1):
            model, others = precedent(self._rows[key])
            for source in (each for choices in others for each in self._members[key][choices]):
                if source.state is State.READING:
                    self._changed.add(key)
                elif source.precedent != model:
                    source.follow(model)
                    yield source
