"""The driver that needs no broker."""
