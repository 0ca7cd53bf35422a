"""From a `Dataset` to the tensors that `fit` takes: augmentation, targets and tf.data."""
