"""One record as events: the vendors' formats, paths and the Schema Registry."""
