"""The frames come from confluent-kafka's own serializers. The registry is a small stand-in on loopback."""

import base64
import json
import random
import threading
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    text_format,
    timestamp_pb2,
    wrappers_pb2,
)

from clickwise.schemas import CleanEvent
from clickwise.schemas.errors import UnavailableError
from clickwise.schemas.readers.decoder import EventDecoder
from support.fuzzing import mutated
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
        subject = unquote(urlsplit(self.path).path.split("/")[2])
        entry |= {"id": len(entries) + 1, "guid": str(uuid.uuid4()), "subject": subject, "version": 1}
        for path in ("/schemas/ids/{id}", "/schemas/guids/{guid}", "/subjects/{subject}/versions/1"):
            entries[path.format(**entry)] = entry
        self.answer(200, entry)

    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        url = urlsplit(self.path)
        entries, subject = self.server.entries, parse_qs(url.query).get("subject", [""])[0]
        entry = entries.get((url.path, subject)) or entries.get(unquote(url.path))
        if entry and entry.get("schemaType") == "PROTOBUF" and "format=serialized" not in url.query:
            entry = entry | {"schema": 'syntax = "proto3";'}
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
    registry.entries["/schemas/ids/98"] = {"schemaType": "THRIFT", "schema": ""}
    unknown, thrift, deep = b"\0\0\0\0\x63x", b"\0\0\0\0\x62\0", chain[:5] + b"\2" * 50_000
    registry.logins.clear()
    decoded = decode([unknown, unknown, value[:-3], thrift, deep, value], registry_url=registry.url)
    assert decoded.events == [EVENT]
    assert [reject.cause for reject in decoded.rejects] == ["bad_schema"] * 4 + ["too_deep"]
    assert len(registry.logins) == 4


def test_what_we_never_read_cannot_spoil_an_avro_record(registry):
    fields = {"user": "long", "item": "string", "trace": "string", "born": "int", "size": "int"}
    value, _ = framed(registry, avro("Click", **fields), RECORD | {"trace": "", "born": 2**31 - 1, "size": 1})
    fields |= {
        "trace": {"type": "string", "logicalType": "uuid"},
        "born": {"type": "int", "logicalType": "date"},
    }
    schema = json.loads(avro("Click", **fields))
    schema["fields"][-1]["default"] = None
    registry.entries["/schemas/ids/1"]["schema"] = json.dumps(schema)
    assert [event.item for event in decode([value], registry_url=registry.url).events] == ["i"]


def test_the_topic_leads_to_its_context_and_references_stay_in_it(registry):
    value, _ = framed(registry, avro("Seen", user="long", item="string"))
    references = [{"name": "Product", "subject": "product", "version": 1}]
    entry = {
        "subject": ":.eu:eu-value",
        "schema": avro("Seen", user="long", of="Product"),
        "references": references,
    }
    registry.entries["/schemas/ids/1", "eu-value"] = entry
    registry.entries["/subjects/:.eu:product/versions/1"] = {"schema": avro("Product", sku="string")}
    decoder = EventDecoder(input_settings(registry_url=registry.url, fields={"item": "of.sku"}))
    assert decoder.decode([value], [ARRIVAL], topic="us").events == []
    assert decoder.decode([value], [ARRIVAL], topic="eu").events[0].item == "i"


LINE_PROTO = """name: "line.proto" package: "shop" syntax: "proto3" message_type { name: "Line"
  field { name: "sku" number: 1 type: TYPE_STRING } field { name: "price" number: 2 type: TYPE_FLOAT } }"""
ORDER_PROTO = """name: "order.proto" package: "shop" syntax: "proto3"
dependency: ["line.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
enum_type { name: "Kind" value { name: "PURCHASE" number: 0 } }
message_type { name: "Other" }
message_type { name: "Events" nested_type { name: "Order"
  field { name: "user" number: 1 type: TYPE_MESSAGE type_name: ".google.protobuf.Int64Value" }
  field { name: "kind" number: 2 type: TYPE_ENUM type_name: ".shop.Kind" }
  field { name: "time" number: 3 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "lines" number: 4 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".shop.Line" }
  field { name: "value" number: 5 type: TYPE_DOUBLE } } }"""
LINES = {"item": "lines[].sku", "price": "lines[].price"}


def framed_order(registry, in_header=False):
    pool = descriptor_pool.DescriptorPool()
    for module in (timestamp_pb2, wrappers_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    for text in (LINE_PROTO, ORDER_PROTO):
        pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
    order = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Events.Order"))
    conf = {"subject.name.strategy.type": "TOPIC"}
    conf |= {"schema.id.serializer": header_schema_id_serializer} if in_header else {}
    lines, context = (
        [{"sku": "a", "price": 19.99}, {"sku": "b"}],
        SerializationContext("t", MessageField.VALUE, []),
    )
    message = order(user={"value": 7}, time={"seconds": NEW_YEAR // 1000}, lines=lines)
    return ProtobufSerializer(order, registry.client, conf)(message, context), context.headers


@pytest.mark.parametrize("in_header", [False, True])
def test_protobuf_frames(registry, in_header):
    value, headers = framed_order(registry, in_header)
    expected = CleanEvent("7", "", "purchase", NEW_YEAR, ARRIVAL, items=("a", "b"), amounts=(19.99, None))
    assert decode([value], headers=[headers], registry_url=registry.url, fields=LINES).events == [expected]


def test_fuzzed_payloads_are_events_or_rejects(registry):
    chance, seeds = random.Random(0), [framed(registry)[0], framed_order(registry)[0]]
    values = [seed[:5] + mutated(seed[5:], chance) for seed in seeds * 2000]
    decoded = decode(values, registry_url=registry.url, fields=LINES | {"item": ["item", "lines[].sku"]})
    assert decoded.events
    assert len(decoded.events) + len(decoded.rejects) == len(values)
