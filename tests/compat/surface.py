"""Describes the public surface as plain data. `python -m tests.compat.surface` prints it."""

import importlib
import inspect
import json
from argparse import ArgumentParser
from importlib.metadata import entry_points

ACCUMULATOR = "Reload Tags Tensors SummaryMetadata PluginTagToContent FirstEventTimestamp"
MULTIPLEXER = "AddRun AddRunsFromDirectory Reload Runs RunPaths GetAccumulator Tensors"
PROVIDER = (
    "start reload close __enter__ __exit__ experiment_metadata list_plugins list_runs list_scalars "
    "read_scalars read_last_scalars list_tensors read_tensors list_blob_sequences "
    "read_blob_sequences read_blob list_hyperparameters read_hyperparameters"
)
# Each module's names, with the members that the manual documents.
NAMES = {
    "": {"MultiformatDataProvider": PROVIDER, "read_scalars": "", "summarize": ""},
    ".event_accumulator": {"EventAccumulator": f"{ACCUMULATOR} Scalars"},
    ".plugin_event_accumulator": {"EventAccumulator": f"{ACCUMULATOR} AllSummaryMetadata"},
    ".event_multiplexer": {"EventMultiplexer": f"{MULTIPLEXER} Scalars"},
    ".plugin_event_multiplexer": {"EventMultiplexer": f"{MULTIPLEXER} AllSummaryMetadata"},
    ".testing": {"FormatConformance": "write holds_non_finite", "LayoutConformance": "write"},
    ".plugins": {
        "Claim": "",
        "Folder": "child walk size read text document mapping notice look_again",
        "Format": "suffixes rank version is_text companions grows_in_place recognizes read",
        "Layout": "rank claim",
        "Log": "",
        "NotALogError": "",
        "Notice": "",
        "ReadContext": "size modified options open_companion screen",
        "ReadOptions": "",
        "Run": "",
        "Series": "of",
        "Table": "of of_records",
        "flatten_hparams": "",
    },
}
NOT_CONSTRUCTED = {"Folder", "NotALogError", "ReadContext", "Series", "Table"}


def parameters(thing):
    """Name, kind and default. A default that is no plain value is only said to exist."""
    if not callable(thing):
        return []
    return [
        [each.name, each.kind.name, _default(each.default)]
        for each in inspect.signature(thing).parameters.values()
    ]


def _default(value):
    if value is inspect.Parameter.empty:
        return "required"
    return repr(value) if isinstance(value, str | int | float | None) else "optional"


def signatures():
    found = {}
    for suffix, names in NAMES.items():
        module = importlib.import_module(f"tb_multiformat{suffix}")
        for name, members in names.items():
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = [] if name in NOT_CONSTRUCTED else parameters(thing)
            found |= {f"{path}.{m}": parameters(getattr(thing, m)) for m in members.split()}
    return found


def flags():
    from tb_multiformat.cli import _command

    parser = ArgumentParser(add_help=False)
    (loader,) = entry_points(group="tensorboard_plugins", name="multiformat")
    loader.load()().define_flags(parser)
    found = {
        name: sorted(flag for each in command.params for flag in each.opts)
        for name, command in _command.commands.items()
    }
    return {**found, "tensorboard": sorted(parser._option_string_actions)}


if __name__ == "__main__":
    rows = {"signatures": signatures(), "flags": flags()}
    parts = (
        f"{json.dumps(part)}: {{\n"
        + ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in each.items())
        + "\n}"
        for part, each in rows.items()
    )
    print("{" + ",\n".join(parts) + "}")
