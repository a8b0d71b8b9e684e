"""Certificates, and an OIDC token endpoint whose tokens a real broker verifies."""

import base64
import json
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote_plus

ISSUER, AUDIENCE = "shop-logins", "kafka"


def openssl(*arguments, text=None):
    words = [word for one in arguments for word in (one.split() if isinstance(one, str) else [one])]
    return subprocess.run(["openssl", *words], input=text, check=True, capture_output=True).stdout


def certificate(folder, name):
    """An authority, and a file with a key and its certificate for 127.0.0.1.

    As with Strimzi's, the certificate does not name its authority's key, which strict X.509 demands.
    """
    authority, own_key, key, extensions, both = (
        folder / f"{name}.{suffix}" for suffix in ("ca", "ca-key", "key", "cnf", "pem")
    )
    new = "req -newkey rsa:2048 -nodes -subj"
    openssl(new, f"/CN={name}-ca -x509 -days 2 -keyout", own_key, "-out", authority)
    extensions.write_text(
        "subjectAltName=IP:127.0.0.1\nauthorityKeyIdentifier=none\nsubjectKeyIdentifier=none"
    )
    request = openssl(new, f"/CN={name} -keyout", key)
    signing = ["-CA", authority, "-CAkey", own_key, "-extfile", extensions]
    public = openssl("x509 -req -days 2 -set_serial 2", *signing, text=request)
    both.write_bytes(key.read_bytes() + public)
    return str(authority), str(both)


def _encoded(value):
    data = value if isinstance(value, bytes) else json.dumps(value).encode()
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class IdentityProvider(ThreadingHTTPServer):
    """Grants client credentials over HTTPS. A scope, if one is asked for, becomes the token's audience."""

    def __init__(self, folder, server_certificate, client, secret):
        super().__init__(("127.0.0.1", 0), _Endpoint)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(server_certificate)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url, self.login = f"https://127.0.0.1:{self.server_port}/token", [client, secret]
        self.key, self.keys_file = folder / "signing.key", folder / "jwks.json"
        self.granted, self.seconds, self.failing = 0, 3600, False
        openssl("genrsa -out", self.key, "2048")
        modulus = bytes.fromhex(openssl("rsa -noout -modulus -in", self.key).decode().partition("=")[2])
        public = {
            "kty": "RSA",
            "kid": "one",
            "use": "sig",
            "alg": "RS256",
            "e": "AQAB",
            "n": _encoded(modulus),
        }
        self.keys_file.write_text(json.dumps({"keys": [public]}))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def token(self, audience):
        self.granted, now = self.granted + 1, int(time.time())
        claims = {"iss": ISSUER, "sub": self.login[0], "aud": audience, "iat": now, "exp": now + self.seconds}
        signed = f"{_encoded({'alg': 'RS256', 'kid': 'one'})}.{_encoded(claims)}"
        return f"{signed}.{_encoded(openssl('dgst -sha256 -sign', self.key, text=signed.encode()))}"


class _Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode().split(":")
        if self.server.failing:
            status, body = 503, {}
        elif list(map(unquote_plus, login)) != self.server.login or form["grant_type"] != [
            "client_credentials"
        ]:
            status, body = 401, {"error": "invalid_client"}
        else:
            token = self.server.token(form.get("scope", [AUDIENCE])[0])
            status, body = 200, {"access_token": token, "expires_in": self.server.seconds}
        self.send_response(status)
        self.send_header("Content-Length", str(len(data := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
