"""Running a model of any format on photos and video."""
