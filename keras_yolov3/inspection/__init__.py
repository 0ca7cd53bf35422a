"""What `inspect` shows of a dataset."""
