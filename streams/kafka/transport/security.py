"""How every connection to the broker is secured."""

import ssl
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, OAuthAuthenticator

from ....schemas.errors import WrongCallError
from ....schemas.settings.kafka import KafkaSettings
from .tokens import token_source, trusting


class _Bearer(OAuthAuthenticator):
    async def step(self, payload: Any) -> Any:
        """A broker refuses a token with a challenge, which aiokafka would take for success."""
        if payload:
            raise errors.SaslAuthenticationFailed
        return await super().step(payload)


class Connection(AIOKafkaConnection):
    def authenticator_oauth(self) -> Any:
        return _Bearer(sasl_oauth_token_provider=self._sasl_oauth_token_provider)


def connection_options(kafka: KafkaSettings) -> dict[str, Any]:
    """Keyword arguments that all of aiokafka's clients take."""
    protocol = "SSL" if kafka.uses_tls() else "PLAINTEXT"
    options: dict[str, Any] = {"client_id": "clickwise", "security_protocol": protocol}
    if kafka.uses_tls():
        options["ssl_context"] = _tls_context(kafka)
    if kafka.oauth_url or kafka.aws_region:
        options["security_protocol"] = f"SASL_{protocol}"
        options["sasl_mechanism"] = "OAUTHBEARER"
        options["sasl_oauth_token_provider"] = token_source(kafka)
    elif kafka.username:
        options["security_protocol"] = f"SASL_{protocol}"
        options["sasl_mechanism"] = kafka.sasl_mechanism or "PLAIN"
        options["sasl_plain_username"] = kafka.username
        options["sasl_plain_password"] = kafka.password
    return options


def login_settings(kafka: KafkaSettings) -> str:
    """What to check when a broker refuses the login."""
    if kafka.aws_region:
        return "kafka.aws_region, and the IAM policy of the AWS credentials"
    if kafka.oauth_url:
        return "kafka.oauth_url, kafka.oauth_scope and kafka.oauth_extensions against what the broker expects"
    return "kafka.username, kafka.password and kafka.sasl_mechanism"


def _tls_context(kafka: KafkaSettings) -> ssl.SSLContext:
    reading = f"kafka.ca_file ({kafka.ca_file})"
    try:
        context = trusting(kafka.ca_file)
        if kafka.certificate_file:
            reading = f"kafka.certificate_file ({kafka.certificate_file}) and its unencrypted key"
            context.load_cert_chain(kafka.certificate_file, kafka.key_file, password="")
    except OSError as error:
        raise WrongCallError(f"Cannot read {reading} as PEM: {error}") from error
    return context
