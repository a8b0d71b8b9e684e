"""`POST /v1/model`: takes a fitted model's item vectors."""

from typing import Annotated, Any

import msgspec
import numpy as np
from aiohttp import web

from ....schemas.errors import UnavailableError, WrongCallError
from ....schemas.event import MAX_ID_BYTES
from ...contracts.messages import Use
from ..replies import HttpError
from ..requests import decoded, read_body
from ..routes import Answer, Routes

MAX_MODEL_BYTES = 256 * 2**20
MAX_FACTORS = 2048


class ModelUpload(msgspec.Struct):
    """`vectors` is base64 of little-endian 32-bit floats: `factors` of them for each item in turn."""

    name: Annotated[str, msgspec.Meta(min_length=1, max_length=40)]
    items: Annotated[list[str], msgspec.Meta(min_length=1)]
    factors: Annotated[int, msgspec.Meta(ge=1, le=MAX_FACTORS)]
    vectors: bytes
    use: Use = "serve"


class ModelReceipt(msgspec.Struct):
    accepted: int


class ModelRoute(Routes):
    _busy = False

    async def post_model(self, request: web.BaseRequest) -> Answer[ModelReceipt]:
        if (request.content_length or 0) > MAX_MODEL_BYTES:
            raise HttpError(413, f"A model may take {MAX_MODEL_BYTES} bytes. Fit it with fewer factors.")
        if self._busy:
            raise UnavailableError("Another model is being published.")
        self._busy = True
        try:
            upload, vectors = _checked(await read_body(request.clone(client_max_size=MAX_MODEL_BYTES)))
            await self._service.submit_model(upload.name, upload.items, vectors, upload.use)
        finally:
            self._busy = False
        return ModelReceipt(len(upload.items))


def _checked(body: bytes) -> tuple[ModelUpload, Any]:
    upload = decoded(body, ModelUpload, "model")
    count = len(upload.items)
    if len(set(upload.items)) < count or not all(
        0 < len(item.encode()) <= MAX_ID_BYTES for item in upload.items
    ):
        raise WrongCallError(f"`items` must be distinct ids of 1 to {MAX_ID_BYTES} bytes.")
    if len(upload.vectors) != (size := 4 * count * upload.factors):
        raise WrongCallError(f"`vectors` has {len(upload.vectors)} bytes, and these items need {size}.")
    vectors = np.frombuffer(upload.vectors, "<f4").reshape(count, upload.factors)
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise WrongCallError(f"The vector of {upload.items[finite.argmin()]!r} is not finite.")
    return upload, vectors
