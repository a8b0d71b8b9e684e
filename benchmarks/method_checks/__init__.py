"""The parts of methods.py. Each module's `check()` prints its figures and says whether they pass."""
