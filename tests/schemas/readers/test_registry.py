"""The frames come from confluent-kafka's own serializers. The registry is a small stand-in on loopback."""

import base64
import json
import threading
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from clickwise.schemas import CleanEvent
from clickwise.schemas.errors import UnavailableError
from clickwise.schemas.readers.decoder import EventDecoder
from support.reading import ARRIVAL, NEW_YEAR, decode, input_settings


def avro(name, **fields):
    return json.dumps(
        {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}
    )


CLICK = avro(
    "Click", user="long", item=["null", "string"], time={"type": "long", "logicalType": "timestamp-micros"}
)
RECORD = {"user": 7, "item": "i", "time": datetime(2026, 1, 1, tzinfo=UTC)}
EVENT = CleanEvent("7", "i", "view", NEW_YEAR, ARRIVAL)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        entries = self.server.entries
        entry = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        subject = urlsplit(self.path).path.split("/")[2]
        entry |= {"id": len(entries) + 1, "guid": str(uuid.uuid4()), "subject": subject, "version": 1}
        for path in ("/schemas/ids/{id}", "/schemas/guids/{guid}", "/subjects/{subject}/versions/1"):
            entries[path.format(**entry)] = entry
        self.answer(200, entry)

    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        entry = self.server.entries.get(urlsplit(self.path).path)
        self.answer(*(self.server.fault or ((200, entry) if entry else (404, {"error_code": 40403}))))

    def answer(self, status, body):
        if status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.entries, server.logins, server.fault = {}, [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.client = SchemaRegistryClient({"url": server.url})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def framed(registry, schema=CLICK, record=RECORD, in_header=False, serializer=AvroSerializer):
    conf = {"subject.name.strategy.type": "TOPIC"}
    if in_header:
        conf["schema.id.serializer"] = header_schema_id_serializer
    context = SerializationContext("clicks", MessageField.VALUE, [])
    value = serializer(schema_registry_client=registry.client, schema_str=schema, conf=conf)(record, context)
    return value, context.headers


@pytest.mark.parametrize("in_header", [False, True])
def test_avro_and_json_frames(registry, in_header):
    as_json = json.dumps({"title": "Click", "type": "object"})
    values, headers = zip(
        framed(registry, in_header=in_header),
        framed(registry, as_json, RECORD | {"time": NEW_YEAR}, in_header, JSONSerializer),
        strict=True,
    )
    assert bool(headers[0]) == in_header
    registry.logins.clear()
    decoded = decode(values * 3, headers=headers * 3, registry_url=registry.url, registry_login="key:secret")
    assert decoded.events == [EVENT] * 6
    assert registry.logins == ["Basic " + base64.b64encode(b"key:secret").decode()] * 2


def test_a_guid_before_the_payload(registry):
    value, [(_, frame)] = framed(registry, in_header=True)
    assert (frame[0], len(frame)) == (1, 17)
    assert decode([frame + value], registry_url=registry.url).events == [EVENT]


def test_framed_json_needs_no_registry():
    assert decode([b'\0\0\0\0\x09{"user": 7, "item": "i", "time": 1767225600}']).events == [EVENT]


def test_a_schema_that_refers_to_another(registry):
    registry.client.register_schema("product", Schema(avro("Product", sku="string"), "AVRO"))
    schema = Schema(
        avro("Seen", user="long", product="Product"), "AVRO", [SchemaReference("Product", "product", 1)]
    )
    value, _ = framed(registry, schema, {"user": 7, "product": {"sku": "s"}})
    assert decode([value], registry_url=registry.url, fields={"item": "product.sku"}).events[0].item == "s"


@pytest.mark.parametrize(
    "fault", [(503, {}), (401, {}), (404, "a proxy's page"), (200, "a login page"), (0, None)]
)
def test_an_outage_delays_events_and_rejects_none(registry, fault):
    value, _ = framed(registry)
    decoder = EventDecoder(input_settings(registry_url=registry.url))
    registry.fault = fault
    with pytest.raises(UnavailableError, match="Schema Registry"):
        decoder.decode([value], [ARRIVAL])
    registry.fault = None
    assert decoder.decode([value], [ARRIVAL]).events == [EVENT]
    registry.fault = fault
    assert decoder.decode([value], [ARRIVAL]).events == [EVENT]


def test_bad_frames_do_not_stall_the_stream(registry):
    value, _ = framed(registry)
    chain, _ = framed(registry, avro("Link", next=["null", "Link"]), {"next": None})
    registry.entries["/schemas/ids/98"] = {"schemaType": "PROTOBUF", "schema": ""}
    unknown, protobuf, deep = b"\0\0\0\0\x63x", b"\0\0\0\0\x62\0", chain[:5] + b"\2" * 50_000
    registry.logins.clear()
    decoded = decode([unknown, unknown, value[:-3], protobuf, deep, value], registry_url=registry.url)
    assert decoded.events == [EVENT]
    assert [reject.cause for reject in decoded.rejects] == ["bad_schema"] * 4 + ["too_deep"]
    assert len(registry.logins) == 4
