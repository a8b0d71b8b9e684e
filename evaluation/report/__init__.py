"""Results in words, tables and charts."""
