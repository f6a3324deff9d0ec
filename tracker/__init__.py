"""Measure the vehicles that a fixed traffic camera sees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracker.calibrate.scene import Scene, read_scene
    from tracker.detect.detector import Detector
    from tracker.errors import InputError
    from tracker.fitting.asm import ActiveShapeModel
    from tracker.geometry.camera import Camera
    from tracker.log.crossings import find_crossings
    from tracker.log.export import read_table
    from tracker.log.reader import Log
    from tracker.pipeline.batch import run_batch
    from tracker.pipeline.learning import learn_model
    from tracker.pipeline.live import run_live
    from tracker.pipeline.matching import match
    from tracker.pipeline.recalibration import recalibrate
    from tracker.pipeline.recount import recount
    from tracker.pipeline.run import run
    from tracker.study.export import export
    from tracker.study.report import write_report
    from tracker.study.study import Study
    from tracker.study.tables import study_table
    from tracker.tracking.tracker import Tracker
    from tracker.video.frame import Frame

__all__ = [
    "ActiveShapeModel",
    "Camera",
    "Detector",
    "Frame",
    "InputError",
    "Log",
    "Scene",
    "Study",
    "Tracker",
    "export",
    "find_crossings",
    "learn_model",
    "match",
    "read_scene",
    "read_table",
    "recalibrate",
    "recount",
    "run",
    "run_batch",
    "run_live",
    "study_table",
    "write_report",
]

# Imported on first use: numba, scipy and OpenCV take over a second, which `roadshape --help` should not wait for.
_MODULES = {
    "ActiveShapeModel": "fitting.asm",
    "learn_model": "pipeline.learning",
    "match": "pipeline.matching",
    "Camera": "geometry.camera",
    "Detector": "detect.detector",
    "Frame": "video.frame",
    "InputError": "errors",
    "Log": "log.reader",
    "Scene": "calibrate.scene",
    "Study": "study.study",
    "Tracker": "tracking.tracker",
    "export": "study.export",
    "find_crossings": "log.crossings",
    "read_scene": "calibrate.scene",
    "read_table": "log.export",
    "recalibrate": "pipeline.recalibration",
    "recount": "pipeline.recount",
    "run": "pipeline.run",
    "run_batch": "pipeline.batch",
    "run_live": "pipeline.live",
    "study_table": "study.tables",
    "write_report": "study.report",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    return getattr(import_module(f"tracker.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
