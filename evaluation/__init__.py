"""Protocols, metrics, reports and the simulated shop."""
