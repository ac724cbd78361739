"""The records of a `.wandb` file."""

from __future__ import annotations

from tb_multiformat.layouts.trackers.record_log import RecordLog

# The fields that we read, by number. Text is `bytes`, so that a bad character costs only itself.
_MESSAGES = {
    "Record": {
        2: "History history",
        3: "Summary summary",
        5: "Config config",
        12: "Metric metric",
        17: "Run run",
        18: "Exit exit",
    },
    "Run": {
        1: "bytes id",
        3: "bytes project",
        4: "Config config",
        8: "bytes name",
        17: "Time started",
        19: "Telemetry telemetry",
    },
    "Time": {1: "int64 seconds", 2: "int32 nanos"},
    "Telemetry": {3: "Features features"},
    "Features": {67: "bool shared_mode"},
    "Metric": {1: "bytes name", 2: "bytes glob", 4: "bytes axis", 9: "Control control"},
    "Control": {1: "bool overwrite"},
    "Summary": {1: "repeated SummaryItem updates", 2: "repeated SummaryItem removals"},
    "SummaryItem": {
        1: "bytes key",
        2: "repeated bytes nested_key",
        3: "bool from_history",
        16: "bytes json",
    },
    "Config": {1: "repeated Item updates", 2: "repeated Item removals"},
    "History": {1: "repeated Item items", 2: "Step step"},
    "Step": {1: "int64 number"},
    "Exit": {1: "int32 code"},
    "Item": {1: "bytes key", 2: "repeated bytes nested_key", 16: "bytes json"},
}

LOG = RecordLog("W&B", b":W&B\xe1\xbe", 0, _MESSAGES)
