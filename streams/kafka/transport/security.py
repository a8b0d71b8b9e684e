"""How every connection to the broker is secured."""

import ssl
from typing import Any

from ....schemas.errors import WrongCallError
from ....schemas.settings.kafka import KafkaSettings


def connection_options(kafka: KafkaSettings) -> dict[str, Any]:
    """Keyword arguments that all of aiokafka's clients take."""
    protocol = "SSL" if kafka.uses_tls() else "PLAINTEXT"
    options: dict[str, Any] = {"client_id": "clickwise", "security_protocol": protocol}
    if kafka.uses_tls():
        options["ssl_context"] = _tls_context(kafka)
    if kafka.username:
        options["security_protocol"] = f"SASL_{protocol}"
        options["sasl_mechanism"] = kafka.sasl_mechanism or "PLAIN"
        options["sasl_plain_username"] = kafka.username
        options["sasl_plain_password"] = kafka.password
    return options


def _tls_context(kafka: KafkaSettings) -> ssl.SSLContext:
    reading = f"kafka.ca_file ({kafka.ca_file})"
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
        if kafka.certificate_file:
            reading = f"kafka.certificate_file ({kafka.certificate_file}) and its unencrypted key"
            context.load_cert_chain(kafka.certificate_file, kafka.key_file, password="")
    except OSError as error:
        raise WrongCallError(f"Cannot read {reading} as PEM: {error}") from error
    return context
