"""`roadshape gallery`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from tracker.cli.options import RunDir
from tracker.loading import loading

File = Annotated[Path, Argument(metavar="GALLERY", help="The gallery's file, such as fleet.json.")]
Name = Annotated[str, Argument(metavar="NAME", help="The vehicle's name in the gallery.")]
VehicleId = Annotated[int, Argument(metavar="VEHICLE_ID", help="Its id in that run.")]

gallery = typer.Typer(no_args_is_help=True, help="Keep named vehicles for `run --gallery` to recognise.")


@gallery.command()
def enrol(file: File, name: Name, folder: RunDir, vehicle_id: VehicleId) -> None:
    """Enrol a logged vehicle under a new name. The gallery is made if there is none."""
    with loading():
        from tracker.pipeline.gallery_file import change_gallery, logged_sighting

    sighting = logged_sighting(folder, vehicle_id)
    change_gallery(file, lambda before: before.enrolled(name, sighting), create=True)
    print(f"Enrolled {name!r}: {sighting.description}.", file=sys.stderr)


@gallery.command()
def add(file: File, name: Name, folder: RunDir, vehicle_id: VehicleId) -> None:
    """Add a further sighting of an enrolled vehicle."""
    with loading():
        from tracker.pipeline.gallery_file import change_gallery, logged_sighting

    sighting = logged_sighting(folder, vehicle_id)
    change_gallery(file, lambda before: before.with_sighting(name, sighting))
    print(f"Added to {name!r}: {sighting.description}.", file=sys.stderr)


@gallery.command("list")
def list_names(file: File) -> None:
    """Print each name with its sightings."""
    with loading():
        from tracker.pipeline.gallery_file import read_gallery

    vehicles = read_gallery(file).vehicles
    for name, sightings in vehicles.items():
        for line in (name, *(f"  vehicle {each.vehicle_id} of {each.run}: {each.description}" for each in sightings)):
            print(line if line.isprintable() else repr(line))
    print(f"Vehicles in the gallery: {len(vehicles)}", file=sys.stderr)


@gallery.command()
def rename(file: File, name: Name, new_name: Annotated[str, Argument(metavar="NEW_NAME")]) -> None:
    """Give a vehicle another name. Earlier runs keep the old one."""
    with loading():
        from tracker.pipeline.gallery_file import change_gallery

    change_gallery(file, lambda before: before.renamed(name, new_name))
    print(f"Renamed {name!r} to {new_name!r}.", file=sys.stderr)


@gallery.command()
def remove(file: File, name: Name) -> None:
    """Remove a vehicle and all its sightings."""
    with loading():
        from tracker.pipeline.gallery_file import change_gallery

    change_gallery(file, lambda before: before.without(name))
    print(f"Removed {name!r}.", file=sys.stderr)
