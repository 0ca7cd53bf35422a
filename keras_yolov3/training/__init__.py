"""The recipe, the callbacks, the run folder and its report."""
