"""The Faust driver."""
