"""The user stage's compiled code. `batch.py` is its way in."""
