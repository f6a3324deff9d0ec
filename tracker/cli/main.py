"""The `roadshape` command."""

import os
import sys
from typing import Annotated

import typer

from tracker.cli.batch import batch
from tracker.cli.calibrate import calibrate, check, recalibrate
from tracker.cli.export import export
from tracker.cli.gallery import gallery
from tracker.cli.learn import learn
from tracker.cli.match import match
from tracker.cli.recount import recount
from tracker.cli.report import report
from tracker.cli.run import run
from tracker.cli.secrets import censored
from tracker.cli.serve import serve
from tracker.cli.watch import watch
from tracker.errors import InputError
from tracker.heap import share_one_heap

BAD_INPUT = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (serve, run, batch, watch, check, calibrate, recalibrate, recount, report, export, learn, match):
    app.command()(command)
app.add_typer(gallery, name="gallery")


def _show_version(wanted: bool) -> None:
    if wanted:
        from tracker.log.schema import software_version

        print(f"roadshape {software_version()}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Measure the speed, size and path of every vehicle that a fixed traffic camera sees."""


def main(arguments: list[str] | None = None) -> None:
    # Our matrices are small, and BLAS threads that spin while they wait take cores from other cameras and workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    share_one_heap()
    sys.stderr = censored(sys.stderr, sys.argv[1:] if arguments is None else arguments)
    try:
        app(arguments, prog_name="roadshape")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
