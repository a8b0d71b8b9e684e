"""The models for notebooks and `clickwise fit`."""
