"""From the names that TensorBoard gives to folders of event files, to the names of our runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tb_multiformat.model.file_names import EXPORT_FOLDER
from tb_multiformat.model.masking import MaskedNames, Masker
from tb_multiformat.model.run import Run, ancestors, as_path, join
from tb_multiformat.scan.edits import Edits

_NO_EDITS = Edits()


@dataclass
class EventNames:
    """Keys are TensorBoard's names as `as_path` gives them. A value of None hides."""

    exact: dict[str, str | None] = field(default_factory=dict)
    below: dict[str, str | None] = field(default_factory=dict)
    """For a folder and everything under it. The nearest applies."""
    runs: Mapping[str, Run] = field(default_factory=dict)
    """What the logs hold."""
    masked: MaskedNames = field(default_factory=MaskedNames)
    maskers: Mapping[str, Masker] = field(default_factory=dict)
    """By the name of each logdir's entry."""
    edits: Sequence[Edits] = ()
    """Those of each logdir."""

    def edits_for(self, native: str) -> Edits:
        found = (each for each in reversed(self.edits) if each.covers(native))
        return max(found, key=lambda each: len(each.entry), default=_NO_EDITS)

    def related_tags(self, tags: Collection[str]) -> set[str]:
        return {*tags}.union(*(each.related_tags(tags) for each in self.edits))

    def tags(self, native: str) -> Mapping[str, str]:
        return self.edits_for(native).tags

    def masker(self, native: str) -> Masker:
        found = (
            self.maskers[each] for each in (native, *ancestors(native)) if each in self.maskers
        )
        return next(found, self.masked.masker)

    def rename(self, native: str) -> str | None:
        name = self._unmasked(native)
        return name and self.masked.shown(name)

    def _unmasked(self, native: str) -> str | None:
        name = self._by_layout(native)
        return name and self.edited(name)

    def edited(self, name: str) -> str | None:
        """As the settings rename or hide it."""
        if not (edits := self.edits_for(name)):
            return name
        return None if edits.is_hidden(name) else edits.renamed(name)

    def _by_layout(self, native: str) -> str | None:
        if is_export(native):
            return None
        path = as_path(native)
        if path in self.exact:
            return self.exact[path]
        for above in (path, *ancestors(path)) if self.below else ():
            if above in self.below:
                target = self.below[above]
                if target is None or target == above:
                    return None if target is None else native
                return f"{target}/{path[len(above) :].lstrip('/')}".rstrip("/")
        return native

    def origins(self, name: str) -> list[str]:
        """Every name that `rename` turns into `name`."""
        name = self.masked.real(name)
        if self._changes_nothing:
            return [] if is_export(name) else [name]
        guesses = {name, earlier := self.edits_for(name).earlier_name(name)}
        guesses |= {join(as_path(earlier), ".")} if earlier != name else set()
        for path in {*map(as_path, guesses)} if self._sources else ():
            for above in (path, *ancestors(path)):
                for source in self._sources.get(above, ()):
                    guess = join(source, path[len(above) :].lstrip("/"))
                    guesses |= {guess or ".", join(guess, ".")}
        return [guess for guess in guesses if self._unmasked(guess) == name]

    @cached_property
    def _changes_nothing(self) -> bool:
        places = (*self.exact.items(), *self.below.items())
        return not any(self.edits) and all(source == target for source, target in places)

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        sources: dict[str, list[str]] = {}
        for source, target in (*self.exact.items(), *self.below.items()):
            if target is not None and target != source:
                sources.setdefault(as_path(target), []).append(source)
        return sources

    def precedence(self, native: str) -> int:
        """A run's own event files beat those that it adopts, which come from its console."""
        return -len(native)

    def outranked(self, native: str) -> Collection[str]:
        """The tags of adopted event files that the adopting job's logs have too."""
        name = self.exact.get(as_path(native))
        name = name and self.edited(name)
        return () if name is None else self._logged_tags.get(as_path(name), ())

    @cached_property
    def _logged_tags(self) -> dict[str, set[str]]:
        jobs: dict[str, dict[str, Run]] = {
            as_path(name): {} for n in self.exact.values() if (name := n and self.edited(n))
        }
        for name, run in self.runs.items():
            path = as_path(name)
            job = next((each for each in (path, *ancestors(path)) if each in jobs), None)
            if job is not None:
                jobs[job][path] = run
        return {job: logged_tags(runs.get(job), runs.values()) for job, runs in jobs.items()}


def logged_tags(own: Run | None, runs: Collection[Run]) -> set[str]:
    """The tags for which a job's logs beat what it printed. `runs` are `own` and those below it.

    Where two runs below have a tag, neither is the printed one. A lone score is no curve.
    """

    def curves(run: Run) -> list[str]:
        return [tag for tag, series in run.series.items() if not series.is_lone_score]

    counts = Counter(tag for run in runs for tag in curves(run))
    return {tag for tag, count in counts.items() if count == 1}.union(curves(own) if own else ())


def is_export(native: str) -> bool:
    """Event files that `export --in-place` wrote would only repeat the logs beside them."""
    return EXPORT_FOLDER in native and EXPORT_FOLDER in native.split("/")
