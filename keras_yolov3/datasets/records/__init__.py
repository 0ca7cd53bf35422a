"""Sharded TFRecords, in the layout of the TF Object Detection API."""
