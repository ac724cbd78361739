"""Trackers' files of any size, and a reader that counts the bytes that it takes."""

import io
import json
import sqlite3
import struct
import zlib

from tb_multiformat.files.disks import LocalDisk
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.reading.parsed import ReadRequest
from tb_multiformat.reading.read import read_file

SCHEMAS = {
    "mlflow": """
        CREATE TABLE experiments(experiment_id, name, lifecycle_stage);
        CREATE TABLE runs(
            run_uuid, name, status, start_time, end_time, lifecycle_stage, experiment_id);
        CREATE TABLE metrics(key, value, timestamp, run_uuid, step, is_nan);
        CREATE TABLE params(run_uuid, key, value);
        CREATE TABLE tags(run_uuid, key, value);
        INSERT INTO experiments VALUES(0, 'exp', 'active');
        INSERT INTO runs VALUES('1', 'a', 'RUNNING', 1, NULL, 'active', 0),
                               ('2', 'b', 'RUNNING', 2, NULL, 'active', 0);
    """,
    "optuna": """
        CREATE TABLE studies(study_id, study_name);
        CREATE TABLE trials(trial_id, study_id, number, state, datetime_start, datetime_complete);
        CREATE TABLE trial_params(trial_id, param_name, param_value, distribution_json);
        CREATE TABLE trial_values(trial_id, objective, value, value_type);
        CREATE TABLE trial_intermediate_values(
            trial_id, step, intermediate_value, intermediate_value_type);
        INSERT INTO studies VALUES(1, 'study');
        INSERT INTO trials VALUES(1, 1, 0, 'RUNNING', NULL, NULL), (2, 1, 1, 'RUNNING', NULL, NULL);
    """,
    "trackio": """
        CREATE TABLE metrics(run_id, run_name, step, timestamp, metrics);
        CREATE TABLE configs(run_id, run_name, config);
    """,
}
_INSERTS = {
    "mlflow": "INSERT INTO metrics VALUES('x', :value, 0, :run || '', :step, 0)",
    "optuna": "INSERT INTO trial_intermediate_values VALUES(:run, :step, :value, 'FINITE')",
    "trackio": """INSERT INTO metrics VALUES(:run || '', 'run' || :run, :step,
                  '2026-01-01T00:00:00', '{"x": ' || :value || '}')""",
}


def new_database(path, tool="mlflow", pragmas=""):
    database = sqlite3.connect(path)
    database.executescript(f"PRAGMA synchronous=OFF; {pragmas}; {SCHEMAS[tool]}")
    return database


def log_steps(database, steps, tool="mlflow", *, run=1, plus=0.5, commit=True):
    rows = ({"run": run, "step": step, "value": step + plus} for step in steps)
    database.executemany(_INSERTS[tool], rows)
    if commit:
        database.commit()


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, data):
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def wandb_run(run_id, project="", name="", shared_since=None):
    texts = {1: run_id, 3: project, 8: name}
    fields = b"".join(_field(n, text.encode()) for n, text in texts.items() if text)
    if shared_since is not None:
        fields += _field(17, b"\x08" + _varint(shared_since))
        fields += _field(19, _field(3, _varint(67 << 3) + b"\x01"))
    return _field(17, fields)


def wandb_axis(pattern, axis):
    return _field(
        12, _field(2 if "*" in pattern else 1, pattern.encode()) + _field(4, axis.encode())
    )


def wandb_summary(values):
    items = (_field(1, k.encode()) + _field(16, json.dumps(v).encode()) for k, v in values.items())
    return _field(3, b"".join(_field(1, item) for item in items))


def wandb_exit(code):
    return _field(18, b"\x08" + _varint(code))


def wandb_history(step, row):
    items = (_field(2, key.encode()) + _field(16, json.dumps(v).encode()) for key, v in row.items())
    number = b"" if step is None else _field(2, b"\x08" + _varint(step))
    return _field(2, b"".join(_field(1, item) for item in items) + number)


def wandb_file(records):
    """Frames records as W&B does, so that more records only add bytes at the end."""
    data = bytearray(b":W&B\xe1\xbe\0")
    for record in records:
        rest, is_first = record, True
        while rest:
            if (room := 32768 - len(data) % 32768 - 7) < 0:
                data += bytes(room + 7)
                continue
            piece, rest = rest[:room], rest[room:]
            body = bytes([(2 if rest else 1) if is_first else (3 if rest else 4)]) + piece
            data += struct.pack("<IH", zlib.crc32(body), len(piece)) + body
            is_first = False
    return bytes(data)


class CountingDisk(LocalDisk):
    bytes_read = 0

    def open(self, path):
        return io.BufferedReader(_CountedFile(path, self))


class _CountedFile(io.FileIO):
    def __init__(self, path, disk):
        super().__init__(path)
        self._disk = disk

    def readinto(self, buffer):
        count = super().readinto(buffer)
        self._disk.bytes_read += count
        return count


class Follower:
    """Reads one file again and again in this process, each time from its last answer."""

    def __init__(self, path, form, capacity=None):
        self.path, self.form, self.capacity = str(path), form, capacity
        self.parsed, self.bytes_read = None, 0

    def read(self):
        """`{run: {tag: [(step, value)]}}`"""
        disk = CountingDisk()
        request = ReadRequest(
            disk,
            self.path,
            disk.stamp(self.path),
            ReadOptions(tag="x"),
            self.capacity,
            format=self.form,
            companion_stamps=tuple(disk.stamp(self.path + each) for each in self.form.companions),
        )
        self.parsed = read_file(request, self.parsed)
        self.bytes_read = disk.bytes_read
        return {
            run.name: {
                tag: [(step, value) for step, _, value in series.points()]
                for tag, series in run.series.items()
            }
            for run in self.parsed.runs
            if run.series
        }

    def agrees_with_a_fresh_reading(self):
        fresh = Follower(self.path, self.form, self.capacity)
        return (self.read(), self._facts()) == (fresh.read(), fresh._facts())

    def _facts(self):
        runs = [
            (run.name, run.status, run.hparams, {t: s.count for t, s in run.series.items()})
            for run in self.parsed.runs
        ]
        return runs, self.parsed.notices
