"""Tiny ONNX models that call each pure red cell of 32 pixels a car, in the layout of either maker."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEIGHT, CELL = 160, 128, 32
SIDES = np.array([40.0, 24.0])  # of every box
ANCHORS = [(x, y, s) for s in (8, 16, 32) for y in range(HEIGHT // s) for x in range(WIDTH // s)]
CELLS = (WIDTH // CELL) * (HEIGHT // CELL)
LAYOUTS = ("yolox", "yolox decoded", "ultralytics", "end to end")


def write_model(path, layout="yolox", names=None, car=2, shape=(1, 3, HEIGHT, WIDTH), half=False, **metadata):
    """Its output is a constant table, plus each anchor's redness in the columns that hold the score."""
    classes, anchors = len(names) if names else 80, np.array(ANCHORS, float)
    centres, strides = (anchors[:, :2] + 0.5) * anchors[:, 2:], anchors[:, 2:]
    sides, is_yolox = np.tile(SIDES, (len(anchors), 1)), layout.startswith("yolox")
    if layout == "end to end":
        table, scored = np.column_stack([centres - sides / 2, centres + sides / 2, 0 * strides, 0 * strides + car]), [4]
    else:
        boxes = [0 * centres + 0.5, np.log(sides / strides)] if layout == "yolox" else [centres, sides]
        table = np.hstack([*boxes, np.zeros((len(anchors), classes + is_yolox))])
        scored = [4, 5 + car] if is_yolox else [4 + car]
    # Too bright a picture scores nothing, so a wrong range fails as a wrong order of colours does.
    redness = np.array([-1, -1, 1]) / 255 if is_yolox else np.array([1, -1, -1])
    constants = {
        "redness": np.broadcast_to(redness[None, :, None, None] / CELL**2, (1, 3, CELL, CELL)),
        "one": np.ones(1),
        "spread": np.eye(len(anchors), CELLS, CELLS - len(anchors))[None],
        "columns": np.isin(np.arange(table.shape[1]), scored)[None, None],
        "table": table[None],
    }
    steps = [
        ("Cast", ["images"], {"to": TensorProto.FLOAT}),
        ("Conv", ["redness"], {"strides": [CELL, CELL]}),
        ("Sub", ["one"], {}),
        ("Abs", [], {}),
        ("Neg", [], {}),
        ("Add", ["one"], {}),
        ("Relu", [], {}),
        ("Flatten", [], {"axis": 4}),
        ("Einsum", ["spread"], {"equation": "ck,bac->bak"}),
        ("Mul", ["columns"], {}),
        ("Add", ["table"], {}),
        ("Transpose", [], {"perm": [0, 2, 1] if layout == "ultralytics" else [0, 1, 2]}),
    ]
    nodes = [
        helper.make_node(kind, [f"step{k - 1}"] * (k > 0) + inputs, [f"step{k}"], **options)
        for k, (kind, inputs, options) in enumerate(steps)
    ]
    graph = helper.make_graph(
        nodes,
        "red",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT16 if half else TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata | ({"names": str(dict(enumerate(names)))} if names else {}))
    onnx.save(model, path)
    return path
