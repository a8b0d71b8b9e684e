"""What comes back from the service."""

from typing import TypeVar

import msgspec

from ..schemas.errors import ClickwiseError

T = TypeVar("T")


class ClientError(ClickwiseError):
    """A call failed. `status` is None if the service gave no answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Rejected(msgspec.Struct):
    index: int
    """The record's place among those given, from 0."""
    cause: str
    detail: str


class Receipt(msgspec.Struct):
    accepted: int = 0
    rejected: list[Rejected] = []

    def add(self, part: "Receipt", start: int) -> None:
        self.accepted += part.accepted
        self.rejected += (msgspec.structs.replace(one, index=start + one.index) for one in part.rejected)


class _Refusal(msgspec.Struct):
    error: str
    rejected: list[Rejected] = []


def read(status: int, body: bytes, shape: type[T]) -> T:
    """The answer, or the service's own words as a ClientError."""
    try:
        refusal = None if status == 200 else msgspec.json.decode(body, type=_Refusal)
        # A body of nothing but bad records gets 400, and a receipt like any other.
        if refusal is None or (status == 400 and refusal.rejected):
            return msgspec.json.decode(body, type=shape)
    except ValueError as error:
        raise ClientError(f"Status {status}, and no answer of Clickwise's: {body[:200]!r}", status) from error
    raise ClientError(refusal.error, status)
