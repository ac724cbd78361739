"""How the runs of one logdir bear on each other: resumes, inherited hparams and seeds."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, as_path
from tb_multiformat.runs import advice
from tb_multiformat.runs.editing import Editor
from tb_multiformat.runs.folders import FolderRuns
from tb_multiformat.runs.groups import find_groups
from tb_multiformat.runs.media.library import MediaLibrary
from tb_multiformat.runs.outside_settings import OutsideSettings
from tb_multiformat.runs.printed_settings import with_crashed_jobs, with_printed_settings
from tb_multiformat.runs.resumes import Joiner, find_resumes
from tb_multiformat.runs.rows import settle_rows, with_defaults_handed_down
from tb_multiformat.scan.edits import Edits
from tb_multiformat.scan.logdir import Logdir, full_name
from tb_multiformat.scan.scanned_folder import ScannedFolder

_MOST_RUNS_FOR_A_SUGGESTION = 200
"""People who have asked for neither groups nor joins should not wait for them."""


class Relations:
    """The last step before a logdir's runs are published."""

    def __init__(self, logdir: Logdir) -> None:
        self._logdir, self._joiner = logdir, Joiner()
        self._folders = FolderRuns(logdir)
        self._outside = OutsideSettings(logdir, self._folders)
        self._media = MediaLibrary(logdir)
        self._group_advice: tuple[object, list[Notice]] = None, []
        self.edits = Edits()
        """What the settings made of the names that `settle` last gave."""

    def settle(self, *, advises: bool) -> tuple[dict[str, Run], list[Notice]]:
        """`advises` is false while runs are missing, when advice would be both wrong and slow."""
        logdir, notices = self._logdir, []
        runs = self._folders.update()
        scanned = (named.scanned for named in logdir.folders.values())
        with_events = {folder.read_path for folder in scanned if folder.has_event_files}

        def may_join(run: Run) -> bool:
            """The first part's event files would hide the later parts' points."""
            return run.folder not in with_events

        if logdir.settings.join_resumes:
            runs = self._joiner.join(runs, find_resumes(runs, may_join))
        elif advises:
            notices += advice.suggest_joining(find_resumes(_first_few(runs), may_join))
        runs = with_crashed_jobs(runs, logdir)
        started = self._paths(lambda folder: folder.has_started)
        runs = with_printed_settings(
            self._outside.add_to(runs, started), runs, logdir, self._folders.printed_by
        )
        runs = settle_rows(
            with_defaults_handed_down(runs, self._paths(lambda folder: folder.has_code)),
            with_events=self._paths(lambda folder: folder.has_own_events),
            started=started,
        )
        editor = Editor(logdir)
        runs = editor.describe(runs)
        runs, about_media = self._media.attach(
            runs, self._joiner.parts if logdir.settings.join_resumes else {}
        )
        runs = editor.rename(editor.hide(runs))
        self.edits = editor.edits
        if advises:
            notices += editor.notices
            notices += self._advise_on_groups(runs, has_events=bool(with_events))
        about_settings = (notice.at(logdir.settings_path) for notice in notices)
        return runs, [*self._folders.notices(), *about_settings, *about_media]

    def _paths(self, is_meant: Callable[[ScannedFolder], bool]) -> set[str]:
        entry, folders = self._logdir.entry, self._logdir.folders.values()
        return {as_path(full_name(entry, each.name)) for each in folders if is_meant(each.scanned)}

    def _advise_on_groups(self, runs: dict[str, Run], *, has_events: bool) -> list[Notice]:
        """Works it out again only when names, hparams or settings have changed."""
        over = self._logdir.settings.group_over
        runs = runs if over else _first_few(runs)
        asked = over, has_events, [(name, run.hparams) for name, run in runs.items()]
        if asked != self._group_advice[0]:
            if not over:
                notices = advice.suggest_grouping(runs)
            elif find_groups(runs, over):
                notices = []
            else:
                notices = advice.why_ungrouped(runs, over, has_events=has_events)
            self._group_advice = asked, notices
        return self._group_advice[1]


def _first_few(runs: dict[str, Run]) -> dict[str, Run]:
    return dict(islice(runs.items(), _MOST_RUNS_FOR_A_SUGGESTION))
