"""The stages, their state, the two drivers, HTTP and metrics."""
