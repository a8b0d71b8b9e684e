"""The rules that lists follow."""
