"""Every worker's copy of the item model, in arrays."""
