"""From videos, or folders of meshes, to a shape model and its pictures."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tracker.calibrate.scene import Scene, read_scene
from tracker.errors import InputError
from tracker.learn.examples import LEAST_LENGTH_PX, LIGHT, Example, example_of
from tracker.learn.figures import draw_examples, draw_modes
from tracker.learn.free_form import loose_family
from tracker.learn.train import FEWEST_EXAMPLES, train_family
from tracker.log.export import make_room, replacing_path
from tracker.pipeline.control import Progress, no_progress
from tracker.pipeline.mesh_files import mesh_files, read_shape
from tracker.pipeline.run import warm_up_aloud
from tracker.pipeline.sources import open_sources
from tracker.pipeline.survey import prepare_tracker
from tracker.shape.model import Family, ShapeModel, load_model
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.records import CLASSES
from tracker.tracking.track import Track
from tracker.video.recording import Recording

MOST_EXAMPLES = 200
KIND_SHARE = 0.04  # of traffic, for a family that is added to a model: enough for it to be tracked in its own right
FAMILIAR = "the size of a kind that the model has; --only takes them anyway"
WHAT_TO_FILM = (
    f"Film {FEWEST_EXAMPLES} or more vehicles of a kind (15 make a good model), one at a time and by day, as they "
    f"turn or pass close by. Each should be whole in the picture and over {LEAST_LENGTH_PX:.0f} pixels long, and show "
    "its side and its front or back."
)


@dataclass(frozen=True)
class Learned:
    model: ShapeModel
    families: list[Family]  # the new ones
    examples: dict[int, Example]  # those that were used, by their number
    left_out: Counter[str]  # how many, by the reason
    pictures: tuple[Path, Path]  # of the modes, and of the vehicles


def learn_model(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    scene: str | Path | Scene | None = None,
    *,
    kind: str | None = None,
    vehicle_class: str | None = None,
    model: str | Path | None = None,
    only: Collection[int] | None = None,
    axes: str | None = None,
    frame_rate: float | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    announce: Callable[[str], None] = lambda message: None,
) -> Learned:
    """Write a model to `out`, with two pictures beside it. The options are those of `roadshape learn`."""
    paths = [Path(sources)] if isinstance(sources, str | Path) else [Path(each) for each in sources]
    out, base = Path(out), load_model(None if model is None else Path(model))
    _check_options(out, base, kind, vehicle_class, model is not None)
    pictures = out.with_suffix(".modes.png"), out.with_suffix(".vehicles.png")
    make_room(out.parent, [out, *pictures], overwrite)
    given = scene if isinstance(scene, Scene) else read_scene(scene) if scene else Scene()

    left_out: Counter[str] = Counter()
    # The shipped families would break an unfamiliar vehicle into pieces that they know.
    follower = ShapeModel({"loose": loose_family()}) if kind else base
    found = _examples(paths, given, follower, axes, frame_rate, left_out, progress, announce)
    numbered = dict(enumerate(islice(found, MOST_EXAMPLES), 1))
    for number, example in numbered.items():
        announce(f"{number:3}: {' x '.join(f'{side_m:.2f}' for side_m in example.size_m)} m, {example.origin!r}")
    if len(numbered) == MOST_EXAMPLES:
        announce(f"Stopped at {MOST_EXAMPLES} vehicles, the most that a model is learned from.")
    if only and (missing := set(only) - numbered.keys()):
        raise InputError(f"--only names vehicle {min(missing)}, but {len(numbered)} were recovered.")
    examples = {number: example for number, example in numbered.items() if not only or number in only}
    if kind and not only:
        examples = {n: each for n, each in examples.items() if not (each.is_filmed and each.is_familiar(base))}
        left_out += Counter({FAMILIAR: len(numbered) - len(examples)})
    if kind or vehicle_class:
        label = vehicle_class or "unknown"
        examples = {n: e._replace(family=kind or e.family, vehicle_class=label, style="") for n, e in examples.items()}
    examples = _of_large_families(examples, left_out)

    families = []
    for name, count in Counter(example.family for example in examples.values()).items():
        members = [example for example in examples.values() if example.family == name]
        families.append(train_family(name, members, KIND_SHARE if kind else count / len(examples)))
    learned = ShapeModel((base.families if kind else {}) | {family.name: family for family in families})
    for path, figure in zip(pictures, (draw_modes(families), draw_examples(examples)), strict=True):
        with replacing_path(path) as partial:
            figure.savefig(partial, format="png")
    with replacing_path(out) as partial:
        partial.write_bytes(learned.to_bytes())
    return Learned(learned, families, examples, left_out, pictures)


def _check_options(out: Path, base: ShapeModel, kind: str | None, vehicle_class: str | None, extends: bool) -> None:
    if out.suffix.lower() != ".npz" or out.is_dir():
        raise InputError(f"--out takes a file name that ends in .npz, not {out}.")
    if kind is not None and not re.fullmatch(r"\w[\w -]{0,39}", kind):
        raise InputError("--kind takes a name of up to 40 letters, digits, spaces and hyphens, such as tuk-tuk.")
    if kind in base.families:
        raise InputError(f"The model has a family named {kind!r} already. Choose another --kind.")
    if vehicle_class is not None and vehicle_class not in CLASSES:
        raise InputError(f"--class is one of {', '.join(CLASSES)}; not {vehicle_class!r}.")
    if extends and not kind:
        raise InputError("--model names the model to add a kind to, so it needs --kind.")


def _examples(
    paths: list[Path], scene: Scene, follower: ShapeModel, axes: str | None, frame_rate: float | None,
    left_out: Counter[str], progress: Progress, announce: Callable[[str], None],
) -> Iterator[Example]:  # fmt: skip
    meshes = {path: mesh_files(path) for path in paths}
    videos = [path for path in paths if not meshes[path]]
    sources = open_sources(videos, frame_rate, announce) if videos else []
    scenes = [scene.fitted_to(source.recording.size, source.recording.pixel_aspect) for source in sources]
    if sources and not (scene.camera and scene.camera.metric):
        raise InputError("Shapes are learned in metres: give --scene with a camera. `roadshape calibrate` makes one.")
    for file in dict.fromkeys(file for files in meshes.values() for file in files):
        yield Example(read_shape(file, axes), LIGHT, "car", "", file.name)
    for source, fitted in zip(sources, scenes, strict=True):
        for outcome in _filmed(source.recording, fitted, follower, progress):
            if isinstance(outcome, str):
                left_out[outcome] += 1
            else:
                yield outcome


def _filmed(recording: Recording, scene: Scene, follower: ShapeModel, progress: Progress) -> Iterator[Example | str]:
    outcomes: list[Example | str] = []

    def take(track: Track, final: FinalFit) -> None:
        assert scene.camera
        outcome, origin = example_of(track, final, scene.camera), f"{recording.path.name} at {track.born_s:.0f} s"
        outcomes.append(outcome if isinstance(outcome, str) else outcome._replace(origin=origin))

    warm_up_aloud(progress)
    tracker = prepare_tracker(recording, scene, model=follower, on_fit=take)
    with closing(recording.frames(skip_spare=True)) as frames:
        for frame in frames:
            tracker.update(frame)
            progress("Recovering shapes", frame.time_s, recording.duration_s)
            yield from outcomes
            outcomes.clear()
    tracker.finish()
    yield from outcomes


def _of_large_families(examples: dict[int, Example], left_out: Counter[str]) -> dict[int, Example]:
    counts = Counter(example.family for example in examples.values())
    left_out.update({f"too few of the family {name}": n for name, n in counts.items() if n < FEWEST_EXAMPLES})
    kept = {number: example for number, example in examples.items() if counts[example.family] >= FEWEST_EXAMPLES}
    if not kept:
        why = f"Left out: {reasons(left_out)}." if left_out else "No moving vehicle was found."
        raise InputError(f"There are too few usable vehicles to learn from. {why} {WHAT_TO_FILM}")
    return kept


def reasons(left_out: Counter[str]) -> str:
    return ", ".join(f"{count} ({reason})" for reason, count in left_out.most_common())
