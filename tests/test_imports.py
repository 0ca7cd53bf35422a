import ast
from pathlib import Path

import keras_yolov3

ORDER = [
    *["errors", "hardware", "progress", "reading", "files", "class_names"],
    *["geometry", "images", "spec", "architecture", "model", "darknet", "loading", "data"],
    *["inference", "inspection", "evaluation", "deploy", "training", "demo", "cli", "__main__"],
]


def test_imports_point_one_way():
    package = Path(keras_yolov3.__file__).parent
    imports = {
        (path.relative_to(package).parts[0].removesuffix(".py"), node.module.split(".")[1])
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("keras_yolov3.")
    }
    assert ("training", "model") in imports
    assert not [pair for pair in imports if ORDER.index(pair[0]) < ORDER.index(pair[1])]
