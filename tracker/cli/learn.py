"""`roadshape learn`."""

import sys
from itertools import accumulate
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tracker.errors import InputError
from tracker.loading import loading


def learn(
    sources: Annotated[list[Path], Argument(metavar="VIDEO...", help="Videos from one camera, or a folder of meshes.")],
    out: Annotated[Path, Option(metavar="MODEL.npz", help="The model to write. Its pictures go beside it.")],
    scene: Annotated[Path | None, Option(help="A scene.toml with the videos' camera.")] = None,
    kind: Annotated[str | None, Option(help="Add the vehicles to the shipped model, as a family of this name.")] = None,
    vehicle_class: Annotated[str | None, Option("--class", help="The class to log them as, such as truck.")] = None,
    model: Annotated[Path | None, Option(help="With --kind, the model to add to instead of the shipped one.")] = None,
    only: Annotated[str | None, Option(help="Use only these of the recovered vehicles: 2,5,6.")] = None,
    axes: Annotated[
        str | None, Option(help="The meshes' forward and upward axes. By default x,z; z,y in .glb.")
    ] = None,
    fps: Annotated[float | None, Option(help="Frames a second, for a source with no timing of its own.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model and its pictures.")] = False,
) -> None:
    """Learn a shape model from vehicles on video, for `run --model`."""
    with loading():
        from tracker.cli.progress import showing_progress
        from tracker.pipeline import learning

    try:
        numbers = None if only is None else {int(word) for word in only.replace(",", " ").split()}
    except ValueError:
        raise InputError(f"--only takes numbers, such as 2,5,6; not {only!r}.") from None
    with showing_progress() as progress:
        learned = learning.learn_model(
            sources,
            out,
            scene,
            kind=kind,
            vehicle_class=vehicle_class and vehicle_class.lower(),
            model=model,
            only=numbers,
            axes=axes,
            frame_rate=fps,
            overwrite=overwrite,
            progress=progress,
            announce=lambda message: print(message, file=sys.stderr),
        )
    for family in learned.families:
        count, shares = sum(each.family == family.name for each in learned.examples.values()), family.points.shares
        print(f"{family.name}: {count} vehicles; modes that hold 95% of the variance: {family.main_modes}")
        print("mode  variance  together")
        for mode, (share, together) in enumerate(zip(shares, accumulate(shares), strict=True), 1):
            print(f"{mode:4}  {share:8.1%}  {together:8.1%}")
    if learned.left_out:
        print(f"Left out: {learning.reasons(learned.left_out)}.", file=sys.stderr)
    if not kind:
        print("This model knows only vehicles like these. --kind adds them to the shipped one.", file=sys.stderr)
    print(f"Wrote {out}, {learned.pictures[0]} and {learned.pictures[1]}", file=sys.stderr)
