"""Readers of wire formats and files."""
