"""One log file, kept up to date: when it needs reading, and what stays on show if that fails."""

from __future__ import annotations

import enum
import time
from dataclasses import dataclass, replace
from functools import cached_property

from tb_multiformat.files.disk import Disk
from tb_multiformat.formats.base import Format
from tb_multiformat.infer.cohorts import Choices
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.reading.cache import Cache
from tb_multiformat.reading.companions import companion_path
from tb_multiformat.reading.parsed import Outcome, ParsedFile, ReadRequest, Stamps
from tb_multiformat.reading.registry import Registry
from tb_multiformat.reading.sampling import lines_up

QUIET_SECONDS = 1.0
"""How long a file must stand still before a last line without a newline is believed."""

_REREAD_BYTES_A_SECOND = 5 << 20
"""A larger file must stand still for longer before it is read whole again, to bound that cost."""
_REMOTE_REREAD_SECONDS = 300.0
_REST_PER_WORK = 3.0
_SHORTEST_REST_SECONDS = 0.1
_LONGEST_REST_SECONDS = 10.0
_NOTHING_YET = ParsedFile()


@dataclass(frozen=True)
class ReaderContext:
    """What all the sources of one logdir share."""

    disk: Disk
    registry: Registry
    capacity: int | None
    cache: Cache | None
    uneven_capacity: int | None = None
    """For the files whose steps are not evenly spaced, where it is greater."""


class State(enum.Enum):
    """Whether a source needs reading although its stamps have not changed."""

    UNREAD = enum.auto()
    """Yes, unless the cache knows it."""
    READING = enum.auto()
    """That is not known until the reading under way has ended."""
    SETTLED = enum.auto()
    """No: reading it again would give the same answer, be that runs, a refusal or a crash."""
    UNSETTLED = enum.auto()
    """On the next pass: the reading was interrupted, or a write may have left the stamp as is."""
    AWAITING_QUIET = enum.auto()
    """In a moment: its last line will count if the file stands still."""
    FOLLOWED = enum.auto()
    """Whole, once it stands still: only its new part was read, and the rest may have changed."""


class Source:
    """A file, and what was last read from it.

    A reading is `begin`, then `read_file` anywhere, then `finish`. Only one may be under way.
    """

    def __init__(
        self, path: str, form: Format | None, options: ReadOptions, context: ReaderContext
    ) -> None:
        self.path, self.format, self.options = path, form, options
        self.precedent: Choices = ()
        """What was chosen for its siblings, if it would choose otherwise alone."""
        self.parsed = _NOTHING_YET
        self.state = State.UNREAD
        self.stamps: Stamps = ()
        """As they were when the last reading began."""
        self.rests_until = 0.0
        """By the monotonic clock. However fast a job writes, it gets a fraction of a core."""
        self._context, self._capacity = context, context.capacity
        self._candidates = () if form else context.registry.candidates(path)
        self._still_since = self._began = self._last_took = 0.0
        self._may_change_unseen = self._was_followed = False

    @property
    def modified(self) -> float:
        return max((stamp.modified for stamp in self.stamps if stamp), default=0.0)

    @property
    def formats(self) -> tuple[Format, ...]:
        return (self.format,) if self.format else self._candidates

    @property
    def has_answer(self) -> bool:
        return self.parsed is not _NOTHING_YET

    @property
    def needs_worker(self) -> bool:
        return any(form.needs_worker for form in self.formats)

    @property
    def is_local(self) -> bool:
        return self._context.disk.is_local

    @property
    def is_cached(self) -> bool:
        """Whether the cache has an entry for it, however old."""
        return self._context.cache is not None and self._context.cache.holds(self._key())

    def current_stamps(self) -> Stamps:
        disk = self._context.disk
        if not (self.format and self.format.companions):
            return (disk.stamp(self.path),)
        companions = ("", *self.format.companions)
        return tuple(disk.stamp(companion_path(disk, self.path, each)) for each in companions)

    def pending_stamps(self) -> Stamps | None:
        """The file's stamps if it needs reading, or None if there is nothing new."""
        stamps = self.current_stamps()
        is_waiting = self.state is State.FOLLOWED and not self._is_due_whole()
        is_current = self.state is State.SETTLED or is_waiting
        return None if is_current and stamps == self.stamps else stamps

    def _is_due_whole(self) -> bool:
        """Whether the file has stood still for long enough to be worth reading from its start."""
        size = sum(stamp.size for stamp in self.stamps if stamp)
        still_for = time.monotonic() - self._still_since
        if self.is_local:
            still_for = max(still_for, time.time() - self.modified)
        least = QUIET_SECONDS if self.is_local else _REMOTE_REREAD_SECONDS
        return still_for >= max(least, size / _REREAD_BYTES_A_SECOND)

    def begin(self, stamps: Stamps) -> ReadRequest | None:
        """What to read, or None if the cache has answered or the file is gone."""
        disk, cache, stamp = self._context.disk, self._context.cache, stamps[0]
        if stamps != self.stamps:
            self.stamps, self._still_since = stamps, time.monotonic()
            self._was_followed = self.parsed.tail is not None
        if self._was_followed and self._is_due_whole():
            self.parsed, self._was_followed = replace(self.parsed, tail=None), False
        is_first = self.state is State.UNREAD
        known = cache.load(self._key(), stamps) if cache and stamp and is_first else None
        if known or stamp is None:
            self.parsed, self.state = known or ParsedFile(), State.SETTLED
            return None
        self.state, self._began = State.READING, time.monotonic()
        self._may_change_unseen = any(each and disk.may_change_unseen(each) for each in stamps)
        still_for = max(time.time() - stamp.modified, time.monotonic() - self._still_since)
        is_uploaded = not (disk.is_local or self._may_change_unseen)
        return ReadRequest(
            disk,
            self.path,
            stamp,
            replace(self.options, precedent=self.precedent) if self.precedent else self.options,
            self._capacity,
            quiet=is_uploaded or still_for >= QUIET_SECONDS,
            format=self.format,
            candidates=self._candidates,
            companion_stamps=stamps[1:],
            cached_tail=cache.tail_path(self._key(), stamps) if cache else "",
        )

    def finish(self, request: ReadRequest, answer: ParsedFile) -> None:
        self._rest()
        was_read = answer.outcome is Outcome.READ
        keeps = not was_read and self.parsed.runs and self._keeps_last_good(request, answer)
        self.parsed = replace(self.parsed, notices=answer.notices) if keeps else answer
        if not request.quiet and (answer.has_open_line if was_read else answer.by_lines):
            self.state = State.AWAITING_QUIET
        elif self._may_change_unseen or answer.outcome is Outcome.INTERRUPTED:
            self.state = State.UNSETTLED
        elif self._was_followed:
            self.state = State.FOLLOWED
        else:
            self.state = State.SETTLED
            # A failure may be the machine's, such as a lack of memory, so it is not kept.
            if self._context.cache and answer.outcome is not Outcome.FAILED:
                self._context.cache.remember(self._key(), self.stamps, answer)

    def follow(self, precedent: Choices) -> None:
        """Has the file read anew, as its siblings were."""
        self.precedent, self.state = precedent, State.UNREAD
        self.parsed, self.rests_until = replace(self.parsed, tail=None), 0.0

    def refine(self) -> bool:
        """Has the file read anew for a finer sample, if its own would miss other seeds' steps."""
        finer = self._context.uneven_capacity
        if finer is None or finer == self._capacity or self.state is State.READING:
            return False
        if all(lines_up(series) for run in self.parsed.runs for series in run.series.values()):
            return False
        self._capacity = finer
        self.follow(self.precedent)
        return True

    def abandon(self) -> None:
        """For a reading that will give no answer."""
        self.state = State.UNSETTLED

    def _rest(self) -> None:
        """Goes by the quicker of the last two readings: one long pass says little of the next."""
        took = time.monotonic() - self._began
        rest = min(_REST_PER_WORK * min(took, self._last_took), _LONGEST_REST_SECONDS)
        self._last_took = took
        self.rests_until = time.monotonic() + max(rest, _SHORTEST_REST_SECONDS)

    def _keeps_last_good(self, request: ReadRequest, answer: ParsedFile) -> bool:
        """Runs go only when the file has become something else, or a log of lines starts over."""
        if answer.outcome is not Outcome.REFUSED:
            return True
        # A document that is being rewritten is empty for a moment.
        return not request.stamp.size and (request.is_gzipped or not self.parsed.by_lines)

    def _key(self) -> str:
        return f"{self._how}{self.precedent!r}{self._capacity}"

    @cached_property
    def _how(self) -> str:
        readers = [(form.name, form.version, form.rank) for form in self.formats]
        return repr((self.path, readers, self.options))
