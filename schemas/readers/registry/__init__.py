"""Schema Registry framing, with JSON, Avro and Protobuf payloads."""

from .frames import FRAME_STARTS, SCHEMA_HEADER, Registry

__all__ = ["FRAME_STARTS", "SCHEMA_HEADER", "Registry"]
