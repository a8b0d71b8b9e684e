"""The HTTP interface, the same for both drivers."""
