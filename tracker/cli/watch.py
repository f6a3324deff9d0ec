"""`roadshape watch`, and what it shares with a live `roadshape run`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tracker.cli.options import Json
from tracker.loading import loading


def watch(
    cameras: Annotated[Path, Argument(metavar="LIST", help="A TOML file with a [[camera]] for each camera.")],
    out: Annotated[Path | None, Option(help="Where their folders go. By default, runs/ beside the list.")] = None,
    as_json: Json = False,
) -> None:
    """Log many live cameras, each in its own folder, until stopped."""
    with loading():
        from tracker.pipeline.cameras import watch_cameras

    watch_cameras(cameras, out, print_message, print_record if as_json else None)


def print_message(message: str) -> None:
    sys.stderr.write(message + "\n")  # in one piece, as several may speak at once


def print_record(record: dict[str, Any]) -> None:
    try:
        sys.stdout.write(json.dumps(record) + "\n")
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print_message("Standard output is closed or full, so no more vehicles go to it. They are still logged.")
