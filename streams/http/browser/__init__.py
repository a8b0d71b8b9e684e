"""What visitors' browsers call: the script, and its routes under /browser/."""
