"""Faster ways to compute the same network. None of it is needed to understand YOLOv3."""
