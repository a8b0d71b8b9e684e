"""The batch transport. Every use of Faust's and aiokafka's internals is in this package."""
