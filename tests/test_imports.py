import ast
from pathlib import Path

import keras_yolov3

ORDER = [
    *["errors", "progress", "acceleration.hardware", "geometry", "files", "pages", "architecture"],
    *["acceleration", "model", "acceleration.folding", "darknet", "formats", "loading", "datasets"],
    *["pipeline", "inference", "evaluation", "inspection", "deploy", "training"],
    *["compression", "cli", "__init__", "__main__"],
]


def rank(parts):
    return ORDER.index(name if (name := ".".join(parts[:2])) in ORDER else parts[0])


def test_imports_point_one_way():
    package = Path(keras_yolov3.__file__).parent
    imports = {
        (path.relative_to(package).with_suffix("").parts, tuple(node.module.split(".")[1:]))
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("keras_yolov3.")
    }
    assert (("training", "train"), ("model",)) in imports
    assert not [pair for pair in imports if rank(pair[0]) < rank(pair[1])]
