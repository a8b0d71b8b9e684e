"""The commands: thin wrappers that import their work only when they run."""
