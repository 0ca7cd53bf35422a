"""Boxes, anchors, t-space coding and resize geometry: pure functions."""
