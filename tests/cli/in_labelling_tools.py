"""Imports pre-labels as CVAT and Label Studio do, and prints the classes and left edges."""

import json
import sys
from pathlib import Path

import datumaro
from label_studio_sdk.converter.imports.coco import convert_coco_to_ls
from label_studio_sdk.converter.imports.yolo import convert_yolo_to_ls

folder, scratch = sys.argv[1:]
coco = f"{folder}/annotations/instances_prelabels.json"
dataset = datumaro.Dataset.import_from(coco, "coco_instances")
names = dataset.categories()[datumaro.AnnotationType.label]
results = [{item.id: [[names[a.label].name, a.x] for a in item.annotations] for item in dataset}]

for convert, source in (convert_coco_to_ls, coco), (convert_yolo_to_ls, folder):
    convert(source, tasks := f"{scratch}/tasks.json", image_root_url="/")
    results.append(
        {
            Path(task["data"]["image"]).stem: [
                [
                    box["value"]["rectanglelabels"][0],
                    box["value"]["x"] * box["original_width"] / 100,
                ]
                for box in task["annotations"][0]["result"]
            ]
            for task in json.loads(Path(tasks).read_text())
        }
    )
print(json.dumps(results))
