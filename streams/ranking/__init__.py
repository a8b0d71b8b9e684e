"""From a user's record and the item model to a list."""
