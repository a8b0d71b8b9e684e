"""TLS and SASL against a real broker."""

import asyncio
import base64
import ssl
import subprocess

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from clickwise.schemas import load_settings
from clickwise.schemas.errors import ClickwiseError, UnavailableError, WrongCallError
from clickwise.streams.kafka.transport.cluster import Cluster
from clickwise.streams.kafka.transport.security import connection_options
from support.broker import Broker
from support.deployment import QUICK, Deployment
from support.identity_provider import AUDIENCE, ISSUER, IdentityProvider, certificate
from support.waiting import free_port, wait_for
from support.workers import CLICKWISE, environment

PASSWORD = "right-horse+battery:/"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    return certificate(folder, "broker"), certificate(folder, "client")


@pytest.fixture(scope="module")
def provider(tmp_path_factory, certificates):
    with IdentityProvider(tmp_path_factory.mktemp("oidc"), certificates[0][1], "shop", PASSWORD) as running:
        yield running


@pytest.fixture(scope="module")
def secured(tmp_path_factory, certificates, provider):
    """The broker, the settings of a good login, and settings for its listener that wants a certificate."""
    folder = tmp_path_factory.mktemp("secured")
    (authority, server), (client_public, client) = certificates
    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER", "SASL_SSL", "SSL")}
    module, jaas = "org.apache.kafka.common.security", "listener.name.sasl_ssl.{}.sasl.jaas.config"
    bearer = "listener.name.sasl_ssl.oauthbearer"
    validator = f"{module}.oauthbearer.OAuthBearerValidatorCallbackHandler"
    properties = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": server,
        "listener.name.ssl.ssl.truststore.type": "PEM",
        "listener.name.ssl.ssl.truststore.location": client_public,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        jaas.format("plain"): f'{module}.plain.PlainLoginModule required user_shop="{PASSWORD}";',
        jaas.format("scram-sha-512"): f"{module}.scram.ScramLoginModule required;",
        jaas.format("oauthbearer"): f"{module}.oauthbearer.OAuthBearerLoginModule required;",
        f"{bearer}.sasl.server.callback.handler.class": validator,
        f"{bearer}.connections.max.reauth.ms": 3_600_000,
        "sasl.oauthbearer.jwks.endpoint.url": provider.keys_file.as_uri(),
        "sasl.oauthbearer.expected.audience": AUDIENCE,
        "sasl.oauthbearer.expected.issuer": ISSUER,
        "sasl.oauthbearer.jwt.validator.class": f"{module}.oauthbearer.BrokerJwtValidator",
    }
    allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={provider.keys_file.as_uri()}"
    with Broker(
        folder / "kafka", properties, ports["PLAINTEXT"], ports["CONTROLLER"], {"JDK_JAVA_OPTIONS": allowed}
    ) as broker:
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        added = broker.admin.alter_user_scram_credentials(
            [UserScramCredentialUpsertion("shop", scram, PASSWORD.encode())]
        )
        added["shop"].result()
        login = {"kafka.username": "shop", "kafka.password": PASSWORD, "kafka.ca_file": authority}
        mutual = {"kafka.ca_file": authority, "kafka.certificate_file": client}
        yield (
            broker,
            login | {"broker": f"127.0.0.1:{ports['SASL_SSL']}"},
            mutual | {"broker": f"127.0.0.1:{ports['SSL']}"},
        )


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-512", "certificate"])
def test_an_event_becomes_a_list_over_tls(secured, tmp_path, way):
    broker, login, mutual = secured
    settings = mutual if way == "certificate" else login | {"kafka.sasl_mechanism": way}
    with Deployment(broker, tmp_path, QUICK | settings) as deployment:
        (worker,) = deployment.start()
        assert worker.request("POST", "/v1/events", {"user": "u", "item": "i"})[0] // 100 == 2
        wait_for(lambda: "u" in deployment.lists(), worker.log)
        assert worker.stop() == 0
        assert PASSWORD not in worker.log()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kafka.password": "wrong-horse"}, "refused the login"),
        ({"kafka.password": "wrong-horse", "kafka.sasl_mechanism": "SCRAM-SHA-512"}, "refused the login"),
        ({"kafka.sasl_mechanism": "SCRAM-SHA-256"}, "refused the login"),
        ({"kafka.ca_file": None}, "certificate verify failed"),
    ],
)
def test_a_wrong_login_or_certificate_ends_the_worker(secured, tmp_path, change, message):
    broker, login, _ = secured
    with Deployment(broker, tmp_path, login | change) as deployment:
        worker = deployment.worker().start()
        assert worker.process.wait(300) == 1
        assert message in worker.log().splitlines()[-1]
        assert "horse" not in worker.log()


def connect(flags):
    async def describe():
        async with Cluster(load_settings(flags=flags)) as cluster:
            await cluster.describe([])

    asyncio.run(describe())


def test_a_worker_logs_in_with_oidc_and_outlives_its_tokens(secured, provider, tmp_path, monkeypatch):
    broker, login, _ = secured
    monkeypatch.setattr(provider, "seconds", 8)
    oidc = {"kafka.oauth_url": provider.url, "kafka.oauth_extensions": ["logicalCluster=lkc-1"]}
    with Deployment(broker, tmp_path, QUICK | login | oidc) as deployment:
        (worker,) = deployment.start()
        wait_for(lambda: "Lost the connection" in worker.log(), "the broker to end an expired login")
        wait_for(lambda: worker.request("POST", "/v1/events", {"user": "u", "item": "i"})[0] // 100 == 2)
        wait_for(lambda: "u" in deployment.lists(), worker.log)
        assert "horse" not in worker.log() and "eyJ" not in worker.log()


def test_a_token_is_shared_and_an_outage_of_its_provider_is_no_refusal(secured, provider, monkeypatch):
    flags, granted = (
        secured[1] | {"kafka.oauth_url": provider.url, "kafka.oauth_scope": AUDIENCE},
        provider.granted,
    )
    monkeypatch.setattr(provider, "failing", True)
    with pytest.raises(UnavailableError, match="answered 503"):
        connect(flags)
    monkeypatch.undo()
    connect(flags), connect(flags)
    assert provider.granted == granted + 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kafka.password": "wrong"}, "401.*invalid_client"),
        ({"kafka.oauth_scope": "other"}, "Kafka at .* refused"),
    ],
)
def test_a_wrong_secret_or_audience_is_final(secured, provider, change, message):
    with pytest.raises(ClickwiseError, match=message) as raised:
        connect(secured[1] | {"kafka.oauth_url": provider.url} | change)
    assert not isinstance(raised.value, UnavailableError)


def test_an_aws_login_is_a_signed_token_over_tls(secured, monkeypatch):
    made_up = {
        "AWS_ACCESS_KEY_ID": "MADEUP",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in made_up.items():
        monkeypatch.setenv(name, value)
    options = connection_options(load_settings(flags={"kafka.aws_region": "eu-west-1"}).kafka)
    assert (options["security_protocol"], options["sasl_mechanism"]) == ("SASL_SSL", "OAUTHBEARER")
    url = base64.urlsafe_b64decode(asyncio.run(options["sasl_oauth_token_provider"].token()) + "==").decode()
    assert "kafka-cluster%3AConnect" in url and "MADEUP" in url and "eu-west-1" in url
    # Only AWS can verify it.
    with pytest.raises(ClickwiseError, match=r"refused the login.*IAM policy"):
        connect(
            {key: secured[1][key] for key in ("broker", "kafka.ca_file")} | {"kafka.aws_region": "eu-west-1"}
        )


def test_a_private_authority_is_trusted_under_python_3_13s_defaults(secured, certificates, monkeypatch):
    usual, login = ssl.create_default_context, secured[1]

    def strict(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    connect(login)
    for wrong in (
        {"kafka.ca_file": certificates[1][0]},
        {"broker": login["broker"].replace("127.0.0.1", "localhost")},
    ):
        with pytest.raises(ClickwiseError, match="certificate verify failed"):
            connect(login | wrong)


def test_a_missing_client_certificate_ends_the_worker(secured, tmp_path):
    broker, _, mutual = secured
    with Deployment(broker, tmp_path, mutual | {"kafka.certificate_file": None}) as deployment:
        worker = deployment.worker().start()
        assert worker.process.wait(60) == 1
        assert "kafka.certificate_file" in worker.log().splitlines()[-1]


def test_a_password_never_falls_back_to_plain_text(secured):
    broker, *_ = secured
    settings = {"broker": broker.address, "kafka.username": "shop", "kafka.password": PASSWORD}
    done = subprocess.run(
        [*CLICKWISE, "tail"], env=environment(settings), capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1
    assert "kafka.tls" in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        {"kafka.username": "shop"},
        {"kafka.sasl_mechanism": "PLAIN"},
        {"kafka.tls": False, "kafka.ca_file": "ca.pem"},
        {"kafka.start": "yesterday"},
        {"kafka.sasl_mechanism": "OAUTHBEARER", "kafka.username": "shop", "kafka.password": "x"},
        {"kafka.oauth_url": "https://127.0.0.1/token"},
        {"kafka.oauth_url": "http://127.0.0.1/token", "kafka.username": "shop", "kafka.password": "x"},
        {"kafka.oauth_scope": "kafka"},
        {"kafka.aws_region": "eu-west-1", "kafka.sasl_mechanism": "PLAIN"},
    ],
)
def test_half_given_settings_are_refused(flags):
    with pytest.raises(WrongCallError, match=r"kafka\."):
        load_settings(flags=flags)
