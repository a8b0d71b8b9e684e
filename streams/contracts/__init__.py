"""What the stages send one another, and hand to their driver."""
