"""Brings state into a deployment, or spreads it over more partitions, while no worker runs."""
