"""In a peer's Python, with LiteRT alone: `model.tflite inputs.npy cpu|float16|float32`.

The last two are the GPU accelerator's precisions. It prints each input's outputs as JSON.
"""

import json
import sys

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, GpuOptions, HardwareAccelerator, Options

path, inputs, mode = sys.argv[1:]
options = Options(HardwareAccelerator.CPU)
if mode != "cpu":
    both = HardwareAccelerator.GPU | HardwareAccelerator.CPU
    options = Options(both, gpu_options=GpuOptions(enforce_f32=mode == "float32"))
model = CompiledModel.from_file(path, options=options)
(image,), outputs = model.create_input_buffers(0), model.create_output_buffers(0)
sizes = [int(np.prod(output.get_tensor_details()["shape"])) for output in outputs]

results = []
for pixels in np.load(inputs):
    image.write(pixels)
    model.run_by_index(0, [image], outputs)
    results.append([o.read(n, np.float32).tolist() for o, n in zip(outputs, sizes, strict=True)])
print(json.dumps(results))
