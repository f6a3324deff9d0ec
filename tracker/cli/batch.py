"""`roadshape batch`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tracker.cli.run import INTERRUPTED
from tracker.cli.watch import print_message
from tracker.loading import loading

SOME_FAILED = 1


def batch(
    jobs: Annotated[Path, Argument(metavar="LIST", help="A TOML file with a [[job]] for each recording.")],
    out: Annotated[Path | None, Option(help="Where the jobs' folders go. By default, runs/ beside the list.")] = None,
    workers: Annotated[int | None, Option(help="Processes on this computer. By default, one a core.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler: tcp://HOST:8786.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier runs, and do not carry them on.")] = False,
) -> None:
    """Run many recordings, or one long one, on all cores or on a cluster."""
    with loading():
        from tracker.pipeline.batch import run_batch

    outcomes = run_batch(jobs, out, workers=workers, cluster=cluster, overwrite=overwrite, announce=print_message)
    width = max(len("Job"), *(len(outcome.name) for outcome in outcomes))
    print(f"{'Job':{width}}  Outcome  Vehicles    Hours  Results", file=sys.stderr)
    for name, state, summary, reason in outcomes:
        found = (
            f"{summary.vehicles:8}  {summary.video_s / 3600:7.2f}  {summary.folder}" if summary else " " * 19 + reason
        )
        print(f"{name:{width}}  {state:7}  {found}".rstrip(), file=sys.stderr)
    states = {outcome.state for outcome in outcomes}
    raise typer.Exit(INTERRUPTED if "stopped" in states else SOME_FAILED if "failed" in states else 0)
