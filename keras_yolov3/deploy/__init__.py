"""Export to SavedModel and TFLite."""
