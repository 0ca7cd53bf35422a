"""Darknet's cfg and weights files, in and out."""
