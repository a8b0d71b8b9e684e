"""The rows of docs/speed.md. benchmarks/speed.py runs them."""
