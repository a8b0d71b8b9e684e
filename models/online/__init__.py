"""What the stream learns."""
