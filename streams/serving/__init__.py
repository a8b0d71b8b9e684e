"""What one process makes of the stages: the parts that they share, and answers to queries."""
