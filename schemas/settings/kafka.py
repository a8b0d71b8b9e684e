"""The cluster, its topics and how to log in."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from .section import Count, Positive, Section

Topic = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,249}\Z")]


class KafkaSettings(Section, frozen=True):
    events_topic: Topic | None = None
    input_topics: tuple[Topic, ...] = ()
    catalog_topic: Topic | None = None
    recommendations_topic: Topic | None = None
    fallback_topic: Topic | None = None
    rejects_topic: Topic | None = None
    start: str = "beginning"
    accept_loss: bool = False

    partitions: Count = 4
    item_partitions: Count = 1
    replication: Count | None = None
    retention_hours: Positive = 168.0
    standbys: Annotated[int, msgspec.Meta(ge=0)] = 1
    workers_per_intake: Count = 2
    batch_events: Count = 10_000
    catch_up_seconds: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 15.0
    commit_ms: Annotated[float, msgspec.Meta(ge=0, le=10_000)] = 15.0
    session_seconds: Annotated[float, msgspec.Meta(ge=1, le=300)] = 10.0

    tls: bool | None = None
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = None
    username: str | None = None
    password: str | None = None
    oauth_url: Annotated[str, msgspec.Meta(pattern=r"^https?://[^/]")] | None = None
    oauth_scope: str | None = None
    oauth_extensions: tuple[Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z]+=[ -~]+\Z")], ...] = ()
    aws_region: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9-]+\Z")] | None = None

    def __post_init__(self) -> None:
        self._check_login()
        if self.tls is False and (self.ca_file or self.certificate_file):
            raise ValueError("kafka.tls is false, yet a certificate is given")
        if self.key_file and not self.certificate_file:
            raise ValueError("kafka.key_file needs kafka.certificate_file")
        self.start_time()

    def _check_login(self) -> None:
        if self.aws_region:
            if self.username or self.password or self.oauth_url:
                raise ValueError("kafka.aws_region is a login by itself: give no other")
        elif self.sasl_mechanism == "OAUTHBEARER" and not self.oauth_url:
            raise ValueError("OAUTHBEARER needs kafka.oauth_url or kafka.aws_region")
        elif (self.sasl_mechanism or self.oauth_url or self.username or self.password) and not (
            self.username and self.password
        ):
            raise ValueError("SASL needs both kafka.username and kafka.password")
        if (self.oauth_url or self.aws_region) and self.sasl_mechanism not in (None, "OAUTHBEARER"):
            raise ValueError("with a token, kafka.sasl_mechanism must be OAUTHBEARER or left out")
        if (self.oauth_scope or self.oauth_extensions) and not self.oauth_url:
            raise ValueError("kafka.oauth_scope and kafka.oauth_extensions need kafka.oauth_url")
        if self.oauth_url and self.uses_tls() and not self.oauth_url.startswith("https:"):
            raise ValueError("kafka.oauth_url must be https, unless kafka.tls is false")

    def uses_tls(self) -> bool:
        """A password travels in the clear only if `tls` is set to false."""
        secured = self.ca_file or self.certificate_file or self.username or self.aws_region
        return bool(secured) if self.tls is None else self.tls

    def start_time(self) -> int | None:
        """`start` in epoch milliseconds, if it is a time."""
        if self.start in ("beginning", "end"):
            return None
        try:
            moment = datetime.fromisoformat(self.start)
        except ValueError:
            moment = None
        if moment is None or moment.tzinfo is None:
            raise ValueError("kafka.start must be beginning, end or a time such as 2026-01-31T09:00:00Z")
        return max(0, int(moment.timestamp() * 1000))
