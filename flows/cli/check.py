"""The `check` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.reading import with_reading_options
from irc_core.errors import InputError, StorageError

if TYPE_CHECKING:
    from irc_core.observations.options import ReadOptions
    from irc_core.observations.reading import Reading


@with_reading_options
def check(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="The files of one batch: local, s3:// or https://.")
    ],
    rejected: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save what is dropped, with reasons, as CSV.")
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Print a table of profiles as it would be read: canonical CSV on stdout, findings on stderr. Needs no store."""
    from irc_core.observations.reader import read_profiles
    from irc_core.store.sources import local_copies

    with local_copies(files) as paths:
        if rejected and rejected.exists() and any(rejected.samefile(path) for path in paths):
            raise InputError(f"--rejected {rejected} would overwrite the table itself. Choose another name.")
        result = read_profiles(paths, reading)
    if rejected:
        try:
            rejected.write_bytes(result.rejected_csv())
        except OSError as error:
            raise StorageError(f"Cannot write {rejected}: {error.strerror}.") from error
    _report(result)
    result.write_csv(sys.stdout)


def _report(result: "Reading") -> None:
    from rich.table import Table
    from rich.text import Text

    from flows.cli.console import err
    from irc_core.observations.text import quoted

    for source in dict.fromkeys(use.source for use in result.columns):
        uses = [use for use in result.columns if use.source == source]
        table = Table("Column", "Read as", "", box=None, pad_edge=False)
        for use in uses:
            if use.role or use.remark:
                table.add_row(
                    Text(repr(use.header)[1:-1]),
                    Text(use.role or "not read"),
                    Text(use.remark),
                    style=None if use.role else "yellow",
                )
        err.print(Text(source, style="bold"))
        if table.rows:
            err.print(table)
        if others := [use.header for use in uses if not use.role and not use.remark]:
            err.print(Text(f"Not read: {quoted(others)}", style="dim"))
        err.print()
    for line in result.summary():
        err.print(Text(line))
    if result.hold:
        err.print(Text(f"This batch would be held. {result.hold}", style="bold yellow"))
