"""From the files of any labelling tool to a `Dataset`. Nothing here loads TensorFlow."""
