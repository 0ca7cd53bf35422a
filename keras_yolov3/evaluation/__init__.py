"""COCO metrics, and the analysis of a detector's mistakes."""
