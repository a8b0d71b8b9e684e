"""The batch models that give each user and item a vector."""
