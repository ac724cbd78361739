"""Applies the settings that describe, hide and name runs, and says which of them match nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.notice import Notice, nearest
from tb_multiformat.model.run import Hparam, Run, ancestors, as_path, join, printable
from tb_multiformat.model.secrets import MASK, is_secret
from tb_multiformat.model.tags import with_tags_renamed
from tb_multiformat.runs.jobs import jobs_among
from tb_multiformat.runs.rows import nearest_row
from tb_multiformat.scan.edits import Edits, matches_run
from tb_multiformat.scan.inventory import Inventory
from tb_multiformat.scan.logdir import Logdir, full_name
from tb_multiformat.scan.templates import NameTemplate, PathTemplate

_Hparams = dict[str, Hparam]


class Editor:
    """For one snapshot of one logdir: first `describe`, and then `rename`."""

    def __init__(self, logdir: Logdir) -> None:
        self._logdir, self._settings = logdir, logdir.settings
        self.edits = Edits(logdir.entry or "", {}, self._settings.hide, self._settings.tags)
        self.notices: list[Notice] = []
        self._event_folders = {
            full_name(logdir.entry, named.name): within
            for within, named in (logdir.folders.items() if self._settings.edits_runs else ())
            if named.scanned.has_own_events
        }

    def describe(self, runs: dict[str, Run]) -> dict[str, Run]:
        """With the hparams of `paths` and `[[runs]]`, which beat all others."""
        if not (self._settings.paths or self._settings.run_hparams):
            return runs
        given = {as_path(name): found for name, found in self._given(runs) if found}
        rows = {as_path(name): run for name, run in runs.items() if run.is_row}
        changes = {path: given[path] for path in given.keys() & rows}
        parts: dict[tuple[str | None, tuple[tuple[str, Hparam], ...]], set[str]] = {}
        for path in given.keys() - rows:
            row = nearest_row(path, rows)
            if row is None or not given[path].items() <= given.get(row, {}).items():
                parts.setdefault((row, tuple(given[path].items())), set()).add(path)
        for (row, hparams), paths in parts.items():
            inherited = {} if row is None else {**rows[row].hparams, **given.get(row, {})}
            changes |= {job: inherited | dict(hparams) for job in jobs_among(paths)}
        runs = dict(runs)
        for path, found in changes.items():
            name = full_name(self._logdir.entry, self.edits.within(path))
            run = runs.get(name) or Run(name)
            runs[name] = replace(run, hparams={**run.hparams, **found})
        return runs

    def _given(self, runs: Mapping[str, Run]) -> Iterator[tuple[str, _Hparams]]:
        settings, used = self._settings, set[object]()
        example, inventory = "", self._logdir.view().inventory
        for name in {**self._event_folders, **runs}:
            paths, hparams = self._paths_of(name, runs.get(name), inventory), _Hparams()
            example = example or paths[0]
            for template in settings.paths:
                if found := _first_match(template, paths):
                    hparams |= found
                    used.add(template)
            for glob, own in settings.run_hparams:
                if matches_run(glob.matches, self.edits.within(name)):
                    hparams |= own
            yield name, hparams
        for template in settings.paths if example else ():
            if template not in used:
                self._unmatched("paths", template.text, "no run's path", f"one is {example!r}")

    def _paths_of(self, name: str, run: Run | None, inventory: Inventory) -> list[str]:
        """Its files or its folder in the logdir, and then its name."""
        files = (inventory.within(each.path) for each in (run.sources if run else ()))
        places = (*files, self._event_folders.get(name))
        return [*filter(None, places), self.edits.within(name)]

    def hide(self, runs: dict[str, Run]) -> dict[str, Run]:
        if not self._settings.run_globs:
            return runs
        names = [*map(self.edits.within, {**self._event_folders, **runs})]
        for glob in self._settings.run_globs if names else ():
            if not any(matches_run(glob.matches, name) for name in names):
                remedy = f"did you mean {nearest(glob.pattern, names)!r}?"
                self._unmatched(glob.key, glob.pattern, "no run's name", remedy)
        return {name: run for name, run in runs.items() if not self.edits.is_hidden(name)}

    def rename(self, runs: dict[str, Run]) -> dict[str, Run]:
        if tags := self._settings.tags:
            # Event files are read later, and may have any tag.
            known = {} if self._event_folders else {t for run in runs.values() for t in run.series}
            for tag in tags if known else ():
                if tag not in known:
                    self._unmatched("tags", tag, "no tag", f"did you mean {nearest(tag, known)!r}?")
            runs = {name: with_tags_renamed(run, tags) for name, run in runs.items()}
        if (template := self._settings.run_name) and (moved := self._new_paths(template, runs)):
            self.edits = replace(self.edits, moved=moved)
            renamed = (replace(run, name=self.edits.renamed(name)) for name, run in runs.items())
            runs = {run.name: run for run in renamed}
        return runs

    def _new_paths(self, template: NameTemplate, runs: Mapping[str, Run]) -> dict[str, str]:
        """For each row. One that lacks a field keeps its name, and no two get the same."""
        rows = {as_path(name): run for name, run in sorted(runs.items()) if run.is_row}
        wanted = {p: new for p, run in rows.items() if (new := self._name(template, run.hparams))}
        if runs and not wanted:
            keys = {key for run in rows.values() for key in run.hparams}
            lacking = next((f for f in template.fields if _key_for(f, keys) is None), "")
            remedy = f"did you mean {nearest(lacking, keys)!r}?" if lacking and keys else ""
            self._unmatched("run_name", lacking or template.text, "no run's hparams", remedy)
        if not wanted:
            return {}
        staying = (
            as_path(name)
            for name in {**self._event_folders, **runs}
            if nearest_row(name, rows) not in wanted
        )
        taken = {each for path in staying for each in (path, *ancestors(path))}
        moved, uses = {path: path for path in rows}, Counter[str]()
        for path, plain in wanted.items():
            new = plain
            while new in taken:
                uses[plain] += 1
                new = f"{plain} ({uses[plain] + 1})"
            moved[path] = new
            taken.add(new)
        return moved

    def _name(self, template: NameTemplate, hparams: Mapping[str, Hparam]) -> str:
        def text(field: str) -> str:
            key = _key_for(field, hparams) or field
            is_masked = is_secret(key, hparams[key], self._settings.secrets)
            return MASK if is_masked else hparam_text(hparams[key])

        if any(_key_for(field, hparams) is None for field in template.fields):
            return ""
        return printable(join(self.edits.entry, template.filled(text)))

    def _unmatched(self, key: str, text: str, what: str, remedy: str) -> None:
        cause, fields = f"{text!r} in {key} matches {what}", {"key": key, "text": text}
        self.notices.append(
            Notice(cause, remedy, "guessed", kind="unmatched-setting", fields=fields)
        )


def _first_match(template: PathTemplate, paths: list[str]) -> _Hparams | None:
    return next(filter(None, map(template.hparams, paths)), None)


def _key_for(field: str, keys: Mapping[str, Hparam] | set[str]) -> str | None:
    """`lr` is also `optim.lr`, if there is just one such."""
    if field in keys:
        return field
    nested = [key for key in keys if key.endswith(f".{field}")]
    return nested[0] if len(nested) == 1 else None
