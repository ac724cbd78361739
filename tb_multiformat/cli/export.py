"""`tb-multiformat export`."""

from __future__ import annotations

from pathlib import Path

import click

from tb_multiformat.cli.common import complain, config_option, local_path, logdir_argument, progress
from tb_multiformat.model.file_names import EXPORT_FOLDER
from tb_multiformat.scan.options import StoreOptions


@click.command()
@logdir_argument
@click.option("--to", "out", metavar="OUT", help="A local folder, outside the logdir.")
@click.option("--in-place", is_flag=True, help=f"Write to {EXPORT_FOLDER}/ in each run's folder.")
@config_option
def export(logdir: str, out: str | None, in_place: bool, config: str | None) -> int:
    """Write scalars, hparams and media as event files. Exporting again replaces them."""
    target = _target(logdir, out, in_place=in_place)
    from tb_multiformat.bridge.export.exports import exports_in_place, exports_to
    from tb_multiformat.bridge.provider.whole_runs import read_whole_runs

    with progress("Reading") as report:
        whole = read_whole_runs(logdir, StoreOptions(settings_file=config), report)
    exports = exports_to(whole, target) if target else exports_in_place(whole)
    if target:
        target.mkdir(parents=True, exist_ok=True)
    failures = []
    with progress("Writing") as report:
        for done, each in enumerate(exports):
            report(done, len(exports))
            try:
                each.write()
            except OSError as error:
                failures.append(f"{error.filename or each.top}: {error.strerror}")
    for failure in failures:
        complain(failure)
    written = len(exports) - len(failures)
    click.echo(f"Exported {written:,} run{'' if written == 1 else 's'}.")
    return int(bool(failures))


def _target(logdir: str, out: str | None, *, in_place: bool) -> Path | None:
    if bool(out) == in_place:
        raise click.UsageError("choose one of --to OUT and --in-place")
    source = local_path(logdir)
    if not out:
        if source is None:
            raise click.UsageError("--in-place needs a local logdir")
        return None
    if (target := local_path(out)) is None:
        raise click.UsageError("--to needs a local folder")
    if source and (target.is_relative_to(source) or source.is_relative_to(target)):
        raise click.UsageError("--to must neither lie in the logdir nor hold it")
    return target
