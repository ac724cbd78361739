"""`tb-multiformat diff`."""

from __future__ import annotations

from collections.abc import Collection

import click

from tb_multiformat.cli.common import config_option, logdir_argument, progress
from tb_multiformat.model.notice import nearest
from tb_multiformat.model.run import ancestors
from tb_multiformat.scan.options import StoreOptions


@click.command()
@logdir_argument
@click.argument("runs", metavar="RUN RUN", nargs=2)
@config_option
def diff(logdir: str, runs: tuple[str, str], config: str | None) -> None:
    """List the hparams and last values in which two runs differ.

    A run is given by its name, or by a beginning that no other name has.
    """
    from tb_multiformat.bridge.provider.whole_runs import read_whole_runs
    from tb_multiformat.reports.difference import difference

    with progress("Reading") as report:
        found = read_whole_runs(logdir, StoreOptions(settings_file=config), report).runs
    click.echo(difference(found, *(_run_named(name, found) for name in runs)))


def _run_named(typed: str, names: Collection[str]) -> str:
    """A folder that only holds runs, such as `train` and `val`, can be named too."""
    name = typed.removeprefix("./").rstrip("/") or "."
    if name in names or any(name in ancestors(each) for each in names):
        return name
    begun = sorted(each for each in names if each.startswith(name))
    begun = [each for each in begun if not each.startswith(f"{begun[0]}/")]
    if len(begun) == 1:
        return begun[0]
    if begun:
        raise click.UsageError(f"{typed!r} could be {begun[0]!r} or {begun[1]!r}")
    hint = f"; the nearest is {nearest(name, names)!r}" if names else ""
    raise click.UsageError(f"no run {typed!r}{hint}")
