"""Imports run one way: a part of the package imports only from itself and from the layers before it."""

import ast
from pathlib import Path

import tracker

LAYERS = [
    *("errors", "heap", "loading", "compiled", "compiled_list"),
    *("geometry", "video", "detect", "shape", "simulate", "foreground", "fitting", "tracking"),
    *("calibrate", "learn", "recognise", "log", "study", "pipeline", "web", "cli", "__init__"),
]
PACKAGE = Path(tracker.__file__).parent


def imported_layers(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            names.append("tracker" if node.level else node.module)  # a relative import would hide its layer
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return {f"{name}.__init__".split(".")[1] for name in names if name.split(".")[0] == "tracker"}


def test_every_form_of_import_is_seen():
    source = "import numpy, tracker.log.reader\ndef late():\n from tracker.cli.main import app\nfrom tracker import run"
    assert imported_layers(source) == {"log", "cli", "__init__"}


def test_imports_run_one_way():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {layer}"
        for path in PACKAGE.rglob("*.py")
        for layer in imported_layers(path.read_text(encoding="utf-8"))
        if LAYERS.index(layer) > LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert not upward
