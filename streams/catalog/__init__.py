"""Which items a list may hold."""
