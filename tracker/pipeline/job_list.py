"""The files that list recordings for `batch` and cameras for `watch`: TOML, with one table for each."""

import difflib
import re
import tomllib
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from tracker.calibrate.text_file import read_text_file
from tracker.errors import InputError
from tracker.video.address import is_live

MAX_LIST_BYTES = 4_000_000
NAME_PATTERN = r"^\w([\w .-]{0,62}\w)?$"
NAME_RULE = "name is for a folder, so it takes up to 64 letters, digits, spaces, dots and hyphens"


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"A camera's {NAME_RULE}.")
    return name


def _beside_list(path: Path, info: ValidationInfo) -> Path:
    if re.search(r"[\x00-\x1f]", str(path)):
        raise ValueError("has a backslash that TOML read as a control character; put the path in 'single quotes'")
    return (info.context or Path()) / path.expanduser()


def _as_text(value: Any) -> Any:
    """TOML has dates, numbers and lists of its own, and people use them where the command line has only text."""
    if isinstance(value, list):
        return ",".join(str(_as_text(item)) for item in value)
    return value.isoformat() if isinstance(value, date) else str(value) if type(value) is int else value


def _files(value: Any) -> Any:
    files = [value] if isinstance(value, str) else value
    if isinstance(files, list) and any(map(is_live, files)):
        raise ValueError("is a live camera, which `roadshape watch` takes")
    return files


Place = Annotated[Path, AfterValidator(_beside_list)]
Text = Annotated[str, BeforeValidator(_as_text)]
Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Entry(BaseModel):
    """What jobs and cameras have in common."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: Annotated[Text, Field(pattern=NAME_PATTERN)]
    out: Place | None = None
    scene: Place | None = None
    model: Place | None = None
    gallery: Place | None = None
    detector: Place | None = None
    people: bool = False
    method: Annotated[Literal["full", "paper"], Word] = "full"
    units: Annotated[Literal["metric", "imperial"], Word] = "metric"
    time_zone: str | None = None
    tracks: bool = False
    pictures: bool = False


class Job(Entry):
    source: Annotated[list[Place], BeforeValidator(_files)]
    video: bool = False
    fps: float | None = None
    start: str | datetime | None = Field(None, union_mode="left_to_right")
    dates: Text | None = None
    weekdays: Text | None = None
    hours: Text | None = None


class LiveCamera(Entry):
    source: Annotated[str, Field(repr=False)]
    password_env: str | None = None
    mqtt: Annotated[str | None, Field(repr=False)] = None
    clips: bool = False
    over: float | None = None
    keep_days: float | None = None
    keep_mb: float | None = None


Kind = TypeVar("Kind", bound=Entry)


def read_list(path: Path, table: str, kind: type[Kind], out: Path | None = None) -> list[Kind]:
    """Keys above the first table are every entry's defaults. Each entry gets a folder of its own, as `out`.

    No message quotes a value, since one may hold a password.
    """
    try:
        defaults = _lowered(tomllib.loads(read_text_file(path, MAX_LIST_BYTES)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Put Windows paths in 'single quotes'.") from None
    tables = defaults.pop(table, None)
    tables = [tables] if isinstance(tables, dict) else tables
    if not tables or not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise InputError(f"{path} lists nothing: it needs a [[{table}]] heading, with a name and a source, for each.")
    parent = defaults.pop("out", "runs")
    if not isinstance(parent, str):
        raise InputError(f"{path}: out must be the name of a folder, in quotes.")
    entries: list[Kind] = []
    taken: dict[str | Path, int] = {}
    for number, own in enumerate(tables, 1):
        try:
            entry = kind.model_validate(defaults | _lowered(own), context=path.parent)
        except ValidationError as error:
            raise InputError(f"{path}: [[{table}]] number {number}: {_fault(error, kind)}.") from None
        folder = entry.out or (out or path.parent / Path(parent).expanduser()) / entry.name
        for key in (entry.name.casefold(), folder.resolve()):
            if taken.setdefault(key, number) != number:
                raise InputError(f"{path}: [[{table}]] numbers {taken[key]} and {number} have one name or one folder.")
        entries.append(entry.model_copy(update={"out": folder}))
    return entries


def _lowered(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower().replace("-", "_"): value for key, value in table.items()}


def _fault(error: ValidationError, kind: type[Entry]) -> str:
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = str(fault["loc"][0])[:80]
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(key, kind.model_fields, n=1)
        return f"unknown key {key!r}; " + (f"perhaps {close[0]}" if close else f"use {', '.join(kind.model_fields)}")
    if fault["type"] == "string_pattern_mismatch":
        return NAME_RULE
    problem = fault["msg"].replace("Field required", "is missing").removeprefix("Value error, ").removeprefix("Input ")
    return f"{key} {problem}"
