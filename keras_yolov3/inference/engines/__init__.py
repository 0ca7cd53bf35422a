"""The runtimes that `Detector` can use. Each is imported only when it is needed."""
