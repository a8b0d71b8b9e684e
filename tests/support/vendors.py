"""Made-up records in the shapes that vendors document."""

import json

IGLU = "iglu:com.snowplowanalytics.snowplow"


def segment(event, properties=None, **changes):
    record = {"type": "track", "event": event, "userId": "u", "anonymousId": "anon", "messageId": "m-1"}
    return record | {"timestamp": "2026-01-01T00:00:00.000Z", "properties": properties or {}} | changes


def snowplow(action, items, user="", entities=None, cells=None):
    items = [item if isinstance(item, dict) else {"id": item} for item in items]
    products = [{"schema": f"{IGLU}.ecommerce/product/jsonschema/1-0-1", "data": item} for item in items]
    products += [
        {"schema": f"{name}/jsonschema/1-0-0", "data": data} for name, data in (entities or {}).items()
    ]
    page = {"schema": f"{IGLU}/web_page/jsonschema/1-0-0", "data": {"id": "not-a-product"}}
    event = {
        "schema": f"{IGLU}.ecommerce/snowplow_ecommerce_action/jsonschema/1-0-2",
        "data": {"type": action},
    }
    cells = {
        5: "unstruct",
        6: "e-1",
        12: user,
        15: "anon",
        52: json.dumps({"schema": f"{IGLU}/contexts/jsonschema/1-0-0", "data": [page, *products]}),
        58: json.dumps({"schema": f"{IGLU}/unstruct_event/jsonschema/1-0-0", "data": event}),
        124: "2026-01-01 00:00:00.000",
    } | (cells or {})
    return "\t".join(cells.get(at, "") for at in range(131)).encode()


def ga4(name, items, user=None):
    return {
        "event_name": name,
        "event_timestamp": "1767225600000000",
        "user_id": user,
        "user_pseudo_id": "anon",
        "event_params": [{"key": "ga_session_id", "value": {"int_value": "55"}}],
        "items": [{"item_id": id, "item_list_id": "(not set)"} for id in items],
    }
