"""Learns the secrets in the hparams of event files, so that they are masked wherever they recur.

TensorBoard's loaders would tell them too late: a failed job's error can be served long before.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from tb_multiformat.files.disk import Disk, Stamp
from tb_multiformat.formats.event_hparams import session_hparams, session_places
from tb_multiformat.model.masking import Known, known_in_hparams
from tb_multiformat.model.run import Hparam
from tb_multiformat.model.secrets import BUILT_IN, SecretNames
from tb_multiformat.scan.scanned_folder import ScannedFolder

_BYTES_A_PASS = 64 << 20
_FEWEST_END_BYTES = 16 << 10
_LONGEST_SESSION_BYTES = 1 << 20


class EventSecrets:
    """Those of one logdir. Loggers write hparams when a job begins or ends, so that is searched."""

    def __init__(self, disk: Disk) -> None:
        self.known: set[Known] = set()
        self._disk, self._names = disk, BUILT_IN
        self._searched: dict[str, Stamp] = {}
        self._last: dict[str, Hparam] = {}

    def learn(
        self, folders: Iterable[ScannedFolder], names: SecretNames, *, has_logs: bool
    ) -> bool:
        """Searches what these folders' event files have gained. Says whether a secret was new.

        A logdir of event files alone gets the smallest search, and none if it is remote.
        """
        if names != self._names:
            self.known, self._names, self._searched, self._last = set(), names, {}, {}
        if not (has_logs or self._disk.is_local):
            return False
        paths = [f"{each.read_path}/{name}" for each in folders for name in each.event_files]
        is_thorough = has_logs and self._disk.is_local and paths
        most = max(_BYTES_A_PASS // (2 * len(paths)) if is_thorough else 0, _FEWEST_END_BYTES)
        count = len(self.known)
        for path in paths:
            with contextlib.suppress(OSError):  # TensorBoard's loader reports it.
                self._search(path, most)
        return len(self.known) > count

    def _search(self, path: str, most: int) -> None:
        before, stamp = self._searched.get(path), self._disk.stamp(path)
        if stamp is None or stamp == before:
            return
        searched = before.size if before and before.may_have_grown_to(stamp) else 0
        start = max(searched - _FEWEST_END_BYTES // 2, 0)  # The last record may have been torn.
        ends = [(start, stamp.size)]
        if stamp.size - start > 2 * most:
            ends = [(start, start + most), (stamp.size - most, stamp.size)]
        with self._disk.open(path) as file:
            for begin, end in ends:
                file.seek(begin)
                for offset, length in session_places(file.read(end - begin)):
                    file.seek(begin + offset)
                    hparams = session_hparams(file.read(min(length, _LONGEST_SESSION_BYTES)))
                    self._note(hparams)
        self._searched[path] = stamp

    def _note(self, hparams: dict[str, Hparam]) -> None:
        """The runs of a sweep mostly have the same values, which are judged once."""
        self.known.update(known_in_hparams(dict(hparams.items() - self._last.items()), self._names))
        self._last = hparams
