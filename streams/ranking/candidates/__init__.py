"""Where `retrieve.py` finds a list's candidates, and which of them it may take."""
