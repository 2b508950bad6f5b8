"""The first token under an issuer's new key."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jwt.algorithms import OKPAlgorithm
from support.servers import HOST, Server, until
from support.tokens import claims_of, logout_token, token

from redis_jwt_guard import GuardError


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((HOST, 0), KeySet)
        self.key = Ed25519PrivateKey.generate()
        self.kid = "old"
        self.delay = 0

    def sign(self, model):
        return jwt.encode(
            claims_of(model) | {"iss": "sso", "aud": "shop"}, self.key, "EdDSA", {"kid": self.kid}
        )


class KeySet(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(self.server.delay)
        key = OKPAlgorithm.to_jwk(self.server.key.public_key(), as_dict=True)
        body = json.dumps({"keys": [key | {"kid": self.server.kid}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def issuer():
    with Issuer() as issuer:
        threading.Thread(target=issuer.serve_forever, args=[0.01]).start()
        yield issuer
        issuer.shutdown()


@pytest.fixture
def server(issuer):
    """It has the old key, and the issuer has moved on."""
    url = f"jwt.jwks-url http://{HOST}:{issuer.server_port}/keys"
    old = issuer.sign(token())
    with Server(url, "jwt.issuer sso", "jwt.audience shop", "jwt.logout-audience shop") as server:
        until("it has the key", lambda: server.call("JWT.EXPLAIN", old)[1] == "valid")
        issuer.kid, issuer.delay = "new", 0.15
        yield server


@pytest.mark.parametrize(
    ("method", "protocol"),
    [("check", 3), ("consume", 2), ("explain", 2), ("explain", 3), ("revoke", 3), ("logout", 3)],
)
def test_a_method_waits_for_the_fetch(guards, issuer, server, method, protocol):
    presented = issuer.sign(logout_token() if method == "logout" else token())
    if method == "explain":
        # It starts no fetch of its own.
        server.call("JWT.CHECK", presented)
    assert getattr(guards.plain(server, protocol=protocol), method)(presented)


def test_the_wait_ends_after_a_few_calls(guards, issuer, server):
    issuer.delay = 4
    verdict = guards.plain(server).check(issuer.sign(token()), with_cause=True)
    assert (verdict.status, verdict.cause) == ("unknown-key", "fetching")
    assert 2 <= server.calls_of("JWT.CHECK") <= 8


def test_a_write_that_outlasts_the_wait_is_an_outage(guards, issuer, server):
    issuer.delay = 4
    with pytest.raises(GuardError) as caught:
        guards.plain(server).revoke(issuer.sign(token()))
    assert (caught.value.code, caught.value.is_outage) == ("JWTFETCHING", True)


def test_a_fetch_that_is_put_off_is_an_outage_for_a_write(guards, issuer, server):
    guard = guards.plain(server)
    # This takes the one fetch that an unknown key may cause for now.
    assert guard.check(issuer.sign(token()))
    issuer.kid = "newer"
    presented = issuer.sign(token())
    assert guard.check(presented, with_cause=True).cause == "fetch-put-off"
    with pytest.raises(GuardError) as caught:
        guard.revoke(presented)
    assert (caught.value.code, caught.value.is_outage) == ("JWTFETCHPUTOFF", True)
