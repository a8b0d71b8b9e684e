"""HTTP exactly as written: no header is added and no path is rewritten."""

import json
from contextlib import closing
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import quote

from prometheus_client.parser import text_string_to_metric_families


class Answer(NamedTuple):
    status: int
    headers: Any
    body: bytes

    def json(self):
        assert self.headers.get_content_type() == "application/json", self.body
        return json.loads(self.body)


def call(worker, method, path, body=None, headers=None):
    if isinstance(body, dict | list):
        body = json.dumps(body).encode()
    with closing(HTTPConnection("127.0.0.1", worker.port, timeout=120)) as connection:
        connection.request(method, path, body, headers or {})
        answer = connection.getresponse()
        return Answer(answer.status, answer.headers, answer.read())


def segment(text):
    return quote(text, safe="")


def items_of(made):
    return [entry["item"] for entry in made["items"]]


def metric(worker, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(call(worker, "GET", "/metrics").body.decode())
    samples = (sample for family in families for sample in family.samples)
    return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())
