"""The `tb-multiformat` command. Each part imports its heavy libraries when it runs."""

from __future__ import annotations

import io
import logging
import os
import sys
import warnings

import click

from tb_multiformat import __version__
from tb_multiformat.cli.cache import cache
from tb_multiformat.cli.common import complain
from tb_multiformat.cli.compare import compare
from tb_multiformat.cli.diff import diff
from tb_multiformat.cli.export import export
from tb_multiformat.cli.guild import guild
from tb_multiformat.cli.inspect import inspect
from tb_multiformat.cli.plot import plot
from tb_multiformat.cli.report import report
from tb_multiformat.cli.serve import serve

_INTERRUPTED = 130


@click.group(
    commands=[inspect, compare, plot, diff, report, export, guild, serve, cache],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def _command() -> None:
    """CSV, JSON, HDF5 and Parquet logs, and trackers' run folders, for TensorBoard."""


def _accept_any_character() -> None:
    """On Windows a pipe or a file has the locale's code page, which lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            is_chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")


def main() -> int:
    """Any mistake gets one line."""
    _accept_any_character()
    logging.getLogger("tb_multiformat").addHandler(logging.StreamHandler())
    logging.getLogger("tb_multiformat").propagate = False
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")  # TensorBoard's, up to 2.20.
    try:
        return int(
            _command(sys.argv[1:] or ["--help"], "tb-multiformat", standalone_mode=False) or 0
        )
    except click.Abort:
        return _INTERRUPTED
    except click.ClickException as error:
        message, code = error.format_message(), error.exit_code
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        message, code = f"{place}{error.strerror or error}", 2
    complain(message)
    return code
