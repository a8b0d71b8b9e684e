"""A processor for each stage: it fetches a batch, runs the stage on it, and commits the effects."""
