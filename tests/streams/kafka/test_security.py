"""TLS and SASL against a real broker."""

import subprocess

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from clickwise.schemas import load_settings
from clickwise.schemas.errors import WrongCallError
from support.broker import Broker
from support.deployment import QUICK, Deployment
from support.waiting import free_port, wait_for
from support.workers import CLICKWISE, environment

PASSWORD = "right-horse-battery"


def certificate(folder, name):
    """A self-signed certificate for 127.0.0.1, and a file that has its key too."""
    public, key, both = (folder / f"{name}.{suffix}" for suffix in ("crt", "key", "pem"))
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -addext subjectAltName=IP:127.0.0.1 -subj"
    subprocess.run(
        [*command.split(), f"/CN={name}", "-keyout", key, "-out", public], check=True, capture_output=True
    )
    both.write_text(key.read_text() + public.read_text())
    return str(public), str(both)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The broker, the settings of a good login, and settings for its listener that wants a certificate."""
    folder = tmp_path_factory.mktemp("secured")
    (authority, server), (client_public, client) = (
        certificate(folder, "broker"),
        certificate(folder, "client"),
    )
    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER", "SASL_SSL", "SSL")}
    module, jaas = "org.apache.kafka.common.security", "listener.name.sasl_ssl.{}.sasl.jaas.config"
    properties = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": server,
        "listener.name.ssl.ssl.truststore.type": "PEM",
        "listener.name.ssl.ssl.truststore.location": client_public,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        jaas.format("plain"): f'{module}.plain.PlainLoginModule required user_shop="{PASSWORD}";',
        jaas.format("scram-sha-512"): f"{module}.scram.ScramLoginModule required;",
    }
    with Broker(folder / "kafka", properties, ports["PLAINTEXT"], ports["CONTROLLER"]) as broker:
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
    ],
)
def test_half_given_settings_are_refused(flags):
    with pytest.raises(WrongCallError, match=r"kafka\."):
        load_settings(flags=flags)
