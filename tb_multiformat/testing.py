"""Conformance suites for pytest. Inherit one in a test module, and fill in its plugin and data."""

from __future__ import annotations

import math
import random
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import pytest

from tb_multiformat.plugins import Format, Layout
from tb_multiformat.reading import registry
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Snapshot, Store

__all__ = ["FormatConformance", "LayoutConformance"]

_COLUMNS: dict[str, list[float]] = {
    "step": [0, 10, 20, 30],
    "loss": [2.5, 1 / 3, 1e-12, -0.1],
    "accuracy": [0.1, 0.2, 0.1 + 0.2, 1.0],
}
_GARBAGE = random.Random(0).randbytes(4096)  # noqa: S311 - the same bytes every time
_CUTS = 24


def _store(plugin: Format | Layout, logdir: Path, cache: Path | None = None) -> Store:
    plugins = registry.installed().with_plugin(plugin)
    options = StoreOptions(cache=cache, settings_file=None)
    return Store([(None, str(logdir))], options, plugins=plugins, warns=False)


def _points(snapshot: Snapshot, run: str = ".") -> dict[str, list[tuple[int, float]]]:
    series = snapshot.runs[run].series if run in snapshot.runs else {}
    return {tag: [(step, value) for step, _, value in s.points()] for tag, s in series.items()}


def _logged(columns: Mapping[str, list[float]]) -> dict[str, list[tuple[float, float]]]:
    steps = columns["step"]
    return {t: list(zip(steps, v, strict=True)) for t, v in columns.items() if t != "step"}


def _state(folder: Path) -> dict[Path, Any]:
    return {
        path: (path.lstat().st_mtime_ns, path.read_bytes() if path.is_file() else None)
        for path in (folder, *folder.rglob("*"))
    }


class FormatConformance:
    """Set `format`, and implement `write`."""

    format: ClassVar[Format]
    holds_non_finite: ClassVar[bool] = True
    """Whether the format can store NaN and infinity."""

    def write(self, path: Path, columns: Mapping[str, list[float]]) -> None:
        """Saves equally long columns, of which one is `step`, as a user's program would."""
        raise NotImplementedError

    @pytest.fixture
    def log(self, tmp_path: Path) -> Path:
        path = tmp_path / "logs" / f"metrics{self.format.suffixes[0]}"
        path.parent.mkdir()
        self.write(path, _COLUMNS)
        return path

    def test_suffixes_are_lower_case_endings(self) -> None:
        assert all(s.startswith(".") and s == s.lower() for s in self.format.suffixes)

    def test_reads_back_every_value_exactly(self, log: Path) -> None:
        snapshot = _store(self.format, log.parent).load()
        assert _points(snapshot) == _logged(_COLUMNS)
        assert [source.reader for source in snapshot.runs["."].sources] == [self.format.name]
        assert not snapshot.notices

    def test_non_finite_values_are_points(self, log: Path) -> None:
        if not self.holds_non_finite:
            pytest.skip("the format cannot store them")
        self.write(log, {"step": [0, 1, 2, 3], "loss": [1.0, math.nan, math.inf, -math.inf]})
        points = _points(_store(self.format, log.parent).load())["loss"]
        assert [str(value) for _, value in points] == ["1.0", "nan", "inf", "-inf"]

    def test_follows_a_rewritten_file(self, log: Path) -> None:
        store = _store(self.format, log.parent)
        store.load()
        longer = {name: [*values, 40] for name, values in _COLUMNS.items()}
        self.write(log, longer)
        assert _points(store.load()) == _logged(longer)

    def test_a_half_written_file_shows_only_logged_points(self, log: Path) -> None:
        whole, logged = log.read_bytes(), _logged(_COLUMNS)
        for length in range(0, len(whole), len(whole) // _CUTS + 1):
            log.write_bytes(whole[:length])
            for tag, points in _points(_store(self.format, log.parent).reload()).items():
                assert set(points) <= set(logged[tag]), f"cut to {length} bytes"

    def test_garbage_gets_a_notice_and_costs_only_itself(self, log: Path) -> None:
        broken = log.parent / "broken" / log.name
        broken.parent.mkdir()
        broken.write_bytes(_GARBAGE)
        snapshot = _store(self.format, log.parent).load()
        assert list(snapshot.runs) == ["."]
        assert [notice.path for notice in snapshot.notices] == [str(broken)]

    def test_the_cache_gives_the_same_answer(self, log: Path, tmp_path: Path) -> None:
        cold = _store(self.format, log.parent, tmp_path / "cache")
        cold.load()
        cold.close()
        warm = _store(self.format, log.parent, tmp_path / "cache")
        assert _points(warm.load()) == _logged(_COLUMNS)

    def test_leaves_the_logdir_as_it_was(self, log: Path) -> None:
        before = _state(log.parent)
        _store(self.format, log.parent).load()
        assert _state(log.parent) == before


class LayoutConformance:
    """Set `layout`, and implement `write`."""

    layout: ClassVar[Layout]

    def write(self, logdir: Path) -> Mapping[str, Mapping[str, Any]]:
        """Fills an empty folder as the tool would, and says what it should give.

        That is, for each run's name, some of its hparams and its tags' last values.
        """
        raise NotImplementedError

    @pytest.fixture
    def logdir(self, tmp_path: Path) -> Path:
        (tmp_path / "logs").mkdir()
        return tmp_path / "logs"

    def _check(self, logdir: Path, expected: Mapping[str, Mapping[str, Any]]) -> None:
        runs = _store(self.layout, logdir).load().runs
        assert expected, "write() must describe at least one run"
        for name, facts in expected.items():
            assert name in runs, f"no run {name!r} among {sorted(runs)}"
            lasts = {tag: series.point(-1)[2] for tag, series in runs[name].series.items()}
            found = {**runs[name].hparams, **lasts}
            assert {key: found.get(key) for key in facts} == pytest.approx(facts, nan_ok=True)

    def test_finds_the_runs(self, logdir: Path) -> None:
        self._check(logdir, self.write(logdir))

    def test_trusts_no_stored_path(self, logdir: Path, tmp_path: Path) -> None:
        expected = self.write(logdir)
        (tmp_path / "moved").mkdir()
        self._check(Path(shutil.move(logdir, tmp_path / "moved")), expected)

    def test_leaves_other_folders_alone(self, logdir: Path) -> None:
        (logdir / "other").mkdir()
        (logdir / "other" / "metrics.csv").write_text("step,loss\n1,0.5\n")
        snapshot = _store(self.layout, logdir).load()
        assert list(snapshot.runs) == ["other"]
        assert _points(snapshot, "other") == {"loss": [(1, 0.5)]}

    @pytest.mark.parametrize(
        "content", [None, b"", b"[1]", _GARBAGE], ids=["missing", "empty", "list", "garbage"]
    )
    def test_never_raises_over_one_bad_file(self, logdir: Path, content: bytes | None) -> None:
        self.write(logdir)
        files = [
            path for path in sorted(logdir.rglob("*")) if path.is_file() and not path.is_symlink()
        ]
        for file in {path.name: path for path in files}.values():
            whole = file.read_bytes()
            file.unlink()
            if content is not None:
                file.write_bytes(content)
            notices = _store(self.layout, logdir).reload().notices
            assert not [n for n in notices if n.path == f"plugin {self.layout.name}"], file
            file.write_bytes(whole)

    def test_leaves_the_logdir_as_it_was(self, logdir: Path) -> None:
        self.write(logdir)
        before = _state(logdir)
        _store(self.layout, logdir).load()
        assert _state(logdir) == before
