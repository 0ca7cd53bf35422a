"""In TensorFlow 2.20 without this package, as TF Serving does it: `folder photo...`."""

import json
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2

folder, *photos = sys.argv[1:]
with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    signatures = tf.compat.v1.saved_model.load(session, ["serve"], folder).signature_def

    def predict(request):
        signature = signatures[request.model_spec.signature_name or "serving_default"]
        assert set(request.inputs) == set(signature.inputs)
        feeds = {signature.inputs[k].name: tf.make_ndarray(v) for k, v in request.inputs.items()}
        return session.run({key: output.name for key, output in signature.outputs.items()}, feeds)

    records = tf.compat.v1.io.tf_record_iterator(
        f"{folder}/assets.extra/tf_serving_warmup_requests"
    )
    logs = map(prediction_log_pb2.PredictionLog.FromString, records)
    warm = [bool(predict(log.predict_log.request)["ok"].all()) for log in logs]
    request = predict_pb2.PredictRequest()
    request.inputs["image_bytes"].CopyFrom(
        tf.make_tensor_proto([Path(p).read_bytes() for p in photos])
    )
    outputs = {
        key: value.astype(str if key == "names" else value.dtype).tolist()
        for key, value in predict(request).items()
    }
print(json.dumps({"version": tf.__version__, "warm": warm, **outputs}))
