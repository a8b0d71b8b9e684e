"""The tokens of SASL OAUTHBEARER: from an OIDC provider, or signed for AWS."""

import asyncio
import functools
import ssl
import time
from abc import abstractmethod
from urllib.parse import quote

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider

from ....schemas.errors import ClickwiseError, UnavailableError, WrongCallError
from ....schemas.settings.kafka import KafkaSettings

TOKEN_SECONDS = 10


@functools.cache
def token_source(kafka: KafkaSettings) -> AbstractTokenProvider:
    """One for all of a process's connections, which thus share a token."""
    return _AwsIam(kafka) if kafka.aws_region else _ClientCredentials(kafka)


class _Source(AbstractTokenProvider):
    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka, self._token, self._renew_at, self._expires_at = kafka, "", 0.0, 0.0

    @abstractmethod
    async def _fetch(self) -> tuple[str, float]:
        """A token, and for how many seconds it holds."""

    async def token(self) -> str:  # pyright: ignore[reportIncompatibleMethodOverride]
        if (now := time.monotonic()) >= self._renew_at:
            try:
                self._token, seconds = await self._fetch()
                self._renew_at, self._expires_at = now + seconds / 2, now + seconds
            except UnavailableError:
                if time.monotonic() + TOKEN_SECONDS >= self._expires_at:
                    raise
                self._renew_at = time.monotonic() + TOKEN_SECONDS
        return self._token

    def extensions(self) -> dict[str, str]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return dict(pair.split("=", 1) for pair in self._kafka.oauth_extensions)


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


class _ClientCredentials(_Source):
    async def _fetch(self) -> tuple[str, float]:
        kafka, who = self._kafka, "The token endpoint of kafka.oauth_url"
        scope = {"scope": kafka.oauth_scope} if kafka.oauth_scope else {}
        login = aiohttp.encode_basic_auth(quote(kafka.username or "", ""), quote(kafka.password or "", ""))
        try:
            async with aiohttp.request(
                "POST",
                kafka.oauth_url or "",
                data={"grant_type": "client_credentials"} | scope,
                headers={"Authorization": login},
                ssl=self._trusted(),
                timeout=aiohttp.ClientTimeout(TOKEN_SECONDS),
                allow_redirects=False,
            ) as answer:
                status, body = answer.status, await answer.read()
        except aiohttp.ClientSSLError as error:
            raise ClickwiseError(
                f"{who} is not trusted: {error}. Add its authority to kafka.ca_file."
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnavailableError(f"{who} cannot be reached: {str(error) or 'no answer'}.") from None
        if status >= 500 or status in (408, 429):
            raise UnavailableError(f"{who} answered {status}.")
        if status != 200:
            raise ClickwiseError(
                f"{who} refused the login with status {status}: {body[:200].decode(errors='replace')!r}. "
                "Check kafka.username, kafka.password and kafka.oauth_scope."
            )
        try:
            grant = msgspec.json.decode(body, type=_Grant, strict=False)
        except msgspec.DecodeError as error:
            raise ClickwiseError(f"{who} gave no token: {error}.") from None
        return grant.access_token, grant.expires_in

    def _trusted(self) -> ssl.SSLContext:
        """The provider may be a public one while the brokers' authority is private."""
        context = trusting(self._kafka.ca_file)
        context.load_default_certs()
        return context


class _AwsIam(_Source):
    async def _fetch(self) -> tuple[str, float]:
        try:
            from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
            from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
        except ImportError:
            raise WrongCallError("kafka.aws_region needs the extra: pip install 'clickwise[msk]'") from None
        try:
            token, expires_ms = await asyncio.to_thread(generate_auth_token, self._kafka.aws_region)
        except NoCredentialsError:
            raise ClickwiseError("kafka.aws_region is set, but no AWS credentials were found.") from None
        except (BotoCoreError, ClientError) as error:
            raise UnavailableError(f"AWS gave no credentials: {error}") from None
        # A role's credentials can end before the token that they signed, and signing is cheap.
        return token, min(expires_ms / 1000 - time.time(), 60)


def trusting(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca_file)
    if ca_file:
        # Python 3.13 wants extensions that Strimzi's certificates lack, and Kafka's own clients do not.
        # The chain, the dates and the name are verified all the same.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
