"""Hands a fitted model's item vectors to a deployment, for `clickwise fit --publish`."""

from io import BytesIO
from typing import Any, Literal

import msgspec

from ..schemas import Settings
from ..schemas.errors import ClickwiseError
from .remote import Remote

Use = Literal["serve", "warm-start"]


def publish(name: str, items: list[str], vectors: Any, use: Use, settings: Settings, by_http: bool) -> str:
    """Send to the broker, else the state folder, else the port. Returns what was done, in words."""
    if not items:
        raise ClickwiseError(f"The {name} model has no item vectors to publish.")
    if by_http or not (settings.broker or settings.state):
        place = _post(settings, name, items, vectors, use)
    elif settings.broker:
        from ..streams.intake.vectors import published_messages
        from ..streams.kafka.clients import send_to_items

        send_to_items(settings, lambda count: published_messages(count, name, items, vectors, use))
        place = f"the workers of {settings.name}"
    else:
        from ..streams.embedded import Engine

        try:
            with Engine(settings, keep_rules=True) as engine:
                engine.publish(name, items, vectors, use)
        except ClickwiseError as error:
            raise ClickwiseError(f"{error} To publish to a running service, give --port.") from error
        place = settings.state
    return f"Published {len(items):,} item vectors to {place} ({use})."


def _post(settings: Settings, name: str, items: list[str], vectors: Any, use: Use) -> str:
    from ..streams.http.api.models import MAX_MODEL_BYTES, ModelUpload

    body = msgspec.json.encode(
        ModelUpload(name, items, vectors.shape[1], vectors.astype("<f4").tobytes(), use)
    )
    if len(body) > MAX_MODEL_BYTES:
        raise ClickwiseError(
            f"The model is over HTTP's {MAX_MODEL_BYTES} bytes. Use fewer factors, or --state."
        )
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.http.host, settings.http.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"
    try:
        Remote(url, settings).call("POST", "/v1/model", body=BytesIO(body))
    except ClickwiseError as error:
        raise ClickwiseError(f"Cannot publish. {error} Check --port, or give --state or --broker.") from error
    return url.removeprefix("http://")
