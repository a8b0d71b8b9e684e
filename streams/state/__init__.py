"""Where a stage's records are kept."""
