"""What a broker's error codes mean to a worker. aiokafka's own table is years behind Kafka's."""

from aiokafka import errors

from ....schemas.errors import ClickwiseError, UnavailableError


class InterruptionError(UnavailableError):
    """The work in hand may or may not be committed. Connect again and read how far it got."""


class ReplacedError(InterruptionError):
    """The group has moved on, and this worker's partitions may have another owner."""


RETRIABLE = {2, 3, 5, 6, 7, 9, 13, 14, 15, 16, 19, 20, 41, 51, 56, 70, 71, 72, 74, 75, 78, 80, 83, 84, 88, 89}
RETRIABLE |= {100, 103, 106, 122, 123, 133}
"""Those that Kafka's protocol marks so. A test compares them with the broker's own list."""
_REPLACED = {
    22: "ILLEGAL_GENERATION",
    25: "UNKNOWN_MEMBER_ID",
    27: "REBALANCE_IN_PROGRESS",
}
# These are final for one producer or one fetch. A new session has new ones, and checks its positions.
_CURED_BY_RESTART = {
    -1: "UNKNOWN_SERVER_ERROR",
    1: "OFFSET_OUT_OF_RANGE",
    8: "BROKER_NOT_AVAILABLE",
    45: "OUT_OF_ORDER_SEQUENCE_NUMBER",
    47: "INVALID_PRODUCER_EPOCH",
    48: "INVALID_TXN_STATE",
    49: "INVALID_PRODUCER_ID_MAPPING",
    52: "TRANSACTION_COORDINATOR_FENCED",
    55: "OPERATION_NOT_ATTEMPTED",
    59: "UNKNOWN_PRODUCER_ID",
    90: "PRODUCER_FENCED",
    120: "TRANSACTION_ABORTABLE",
}
NAMES = _REPLACED | _CURED_BY_RESTART
NAMES |= {
    13: "NETWORK_EXCEPTION",
    74: "FENCED_LEADER_EPOCH",
    75: "UNKNOWN_LEADER_EPOCH",
    76: "UNSUPPORTED_COMPRESSION_TYPE",
    78: "OFFSET_NOT_AVAILABLE",
    81: "GROUP_MAX_SIZE_REACHED",
    87: "INVALID_RECORD",
    89: "THROTTLING_QUOTA_EXCEEDED",
}


def is_final(code: int) -> bool:
    return not (code in RETRIABLE or code in _REPLACED or code in _CURED_BY_RESTART)


def check(code: int, doing: str, detail: str | None = None) -> None:
    if not code:
        return
    name = NAMES.get(code) or (errors.for_code(code).message if code in errors.kafka_errors else "an error")
    message = f"Kafka answered {name} (code {code}) when {doing}" + (f": {detail}" if detail else ".")
    if code in _REPLACED:
        raise ReplacedError(message)
    raise (ClickwiseError if is_final(code) else InterruptionError)(message)
