"""What lists lead to: clicks and revenue by placement, and A/B tests."""
