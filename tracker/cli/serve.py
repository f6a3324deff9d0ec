"""`roadshape serve`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tracker.loading import loading

WAKE_EVERY_S = 0.5  # on Windows, Ctrl-C does not interrupt a wait


def serve(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE | DIR]...", help="Videos, folders, runs or cameras. By default, this folder."),
    ] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="By default 8750, or any that is free.")] = None,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    out: Annotated[Path, Option(help="Where each new site's folder goes.")] = Path("runs"),
    scene: Annotated[Path | None, Option(help="A scene.toml for new sites to start from.")] = None,
    gallery: Annotated[Path | None, Option(help="The gallery to enrol in. By default, gallery.json in --out.")] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a page to set up a site, watch its run, review the vehicles and fetch the results."""
    import threading
    import webbrowser

    with loading():
        from tracker.pipeline.control import deferred_interrupt
        from tracker.web.access import TOKEN_VARIABLE, Access
        from tracker.web.server import serving
        from tracker.web.workspace import Workspace

    access, workspace = Access.of(host, os.environ.get(TOKEN_VARIABLE)), Workspace(sources or [], out, scene, gallery)
    with serving(workspace, access, port) as link, deferred_interrupt() as stopped:
        print(f"Roadshape is at {link}\nClosing the page stops nothing. Ctrl-C here stops it all.", file=sys.stderr)
        if browser and sys.stderr.isatty():
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        while not stopped.wait(WAKE_EVERY_S):
            pass
        print("Stopping; everything so far is kept.", file=sys.stderr)
