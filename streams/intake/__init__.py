"""The first stage: decodes what producers send, and routes it to its owner."""
