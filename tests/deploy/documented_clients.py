"""Runs the manual's clients against loopback stand-ins for TF Serving: `folder client.py...`.

The stand-ins do only what the server does with a request: give it to the signature.
"""

import base64
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

model = tf.saved_model.load(sys.argv[1])
signature = model.signatures["serving_default"]


class Rest(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/v1/models/yolo:predict"
        instances = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["instances"]
        outputs = signature(tf.constant([base64.b64decode(one["b64"]) for one in instances]))
        rows = [
            {k: v.numpy()[i].tolist() for k, v in outputs.items()} for i in range(len(instances))
        ]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"predictions": rows}, default=bytes.decode).encode())


class Grpc(prediction_service_pb2_grpc.PredictionServiceServicer):
    def Predict(self, request, context):
        outputs = signature(
            **{k: tf.constant(tf.make_ndarray(v)) for k, v in request.inputs.items()}
        )
        return predict_pb2.PredictResponse(
            outputs={k: tf.make_tensor_proto(v) for k, v in outputs.items()}
        )


rest, rpc = HTTPServer(("127.0.0.1", 0), Rest), grpc.server(ThreadPoolExecutor(1))
prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Grpc(), rpc)
ports = {"8501": rest.server_port, "8500": rpc.add_insecure_port("127.0.0.1:0")}
threading.Thread(target=rest.serve_forever, daemon=True).start()
rpc.start()
results = []
for client in sys.argv[2:]:
    code, names = Path(client).read_text(), {}
    for documented, actual in ports.items():
        code = code.replace(f"localhost:{documented}", f"127.0.0.1:{actual}")
    exec(code, names)
    results.append([list(map(float, box)) for box in names["boxes"]])
print(json.dumps(results))
