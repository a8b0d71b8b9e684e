"""The three stages: a batch in, state changes and outputs out. None knows its driver."""
