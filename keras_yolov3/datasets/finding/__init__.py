"""Where a dataset's photos, class names and splits are.

Each is taken from what the annotation says, then from the dataset's own folder, and never from
another split or dataset. What the evidence does not settle is reported, or stops the reading.
"""
