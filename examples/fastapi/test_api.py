"""Runs the API against a throwaway server with the module."""

import os
import runpy
import secrets
import signal
import time
from collections.abc import Iterator
from pathlib import Path

import jwt
import pytest
from fastapi.testclient import TestClient
from redis_jwt_guard.testing import ThrowawayServer

pytest_plugins = ["redis_jwt_guard.testing"]

SECRET = secrets.token_hex(32)


@pytest.fixture(scope="session")
def redis_jwt_server() -> Iterator[ThrowawayServer]:
    with ThrowawayServer(SECRET) as server:
        yield server


def api_on(server: ThrowawayServer) -> TestClient:
    os.environ["REDIS_URL"] = server.url
    # Loaded only now, since it reads REDIS_URL.
    return TestClient(runpy.run_path(str(Path(__file__).with_name("main.py")))["app"])


@pytest.fixture
def api(redis_jwt: ThrowawayServer) -> Iterator[TestClient]:
    with api_on(redis_jwt) as client:
        yield client


def bearer(lifetime: int = 60, secret: str = SECRET, **claims: str) -> dict[str, str]:
    usual = {"sub": "alice", "jti": secrets.token_hex(), "token_use": "access"}
    token = jwt.encode(usual | claims | {"exp": int(time.time()) + lifetime}, secret)
    return {"Authorization": f"Bearer {token}"}


def test_a_logout_ends_that_token_alone(api: TestClient) -> None:
    phone, laptop = bearer(), bearer()
    assert api.get("/me", headers=phone).json() == {"name": "alice"}
    assert api.post("/logout", headers=phone).status_code == 204
    assert api.get("/me", headers=phone).status_code == 401
    assert api.get("/me", headers=laptop).status_code == 200


def test_a_logout_ends_the_tokens_session(api: TestClient) -> None:
    assert api.post("/logout", headers=bearer(sid="phone")).status_code == 204
    assert api.get("/me", headers=bearer(sid="phone")).status_code == 401


def test_a_ban_needs_its_scope(api: TestClient) -> None:
    assert api.post("/users/alice/ban", headers=bearer(sub="bob")).status_code == 403
    assert api.get("/me", headers=bearer()).status_code == 200
    admin = bearer(sub="carol", scope="users:ban")
    assert api.post("/users/alice/ban", headers=admin).status_code == 204
    assert api.get("/me", headers=bearer()).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        bearer(lifetime=-5),
        bearer(secret=secrets.token_hex(32)),
        {"Authorization": "Bearer opaque"},
        bearer(token_use="refresh"),
    ],
    ids=["expired", "forged", "malformed", "refresh"],
)
def test_a_bad_token_is_challenged(api: TestClient, headers: dict[str, str]) -> None:
    response = api.get("/me", headers=headers)
    assert response.status_code == 401
    assert 'error="invalid_token"' in response.headers["WWW-Authenticate"]


def test_a_missing_token_is_challenged(api: TestClient) -> None:
    response = api.get("/me")
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (
        401,
        'Bearer realm="api"',
    )


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_an_outage_denies(blow: signal.Signals) -> None:
    with ThrowawayServer(SECRET) as server, api_on(server) as api:
        assert api.get("/me", headers=bearer()).status_code == 200
        server.process.send_signal(blow)
        os.waitid(os.P_PID, server.process.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        assert api.get("/me", headers=bearer()).status_code == 503
