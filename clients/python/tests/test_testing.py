import os
import subprocess
import sys

import pytest
from support import manual, servers
from support.tokens import token

from redis_jwt_guard import Guard
from redis_jwt_guard.testing import ThrowawayServer

APPLICATION_TEST = """
def test_the_next_test_starts_clean(redis_jwt):
    assert not Guard.from_url(redis_jwt.url).is_banned("alice")
"""


@pytest.fixture(autouse=True)
def module(monkeypatch):
    monkeypatch.setenv("JWT_TEST_MODULE", str(servers.MODULE))


def test_the_manuals_lines_give_each_test_a_clean_server(tmp_path):
    (lines,) = manual.blocks("Testing", "")
    source = f"from redis_jwt_guard import Guard\n{lines}{APPLICATION_TEST}"
    (tmp_path / "test_app.py").write_text(source)
    said = subprocess.check_output([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, text=True)
    assert "2 passed" in said


def test_it_takes_an_applications_secrets_and_settings_and_ends():
    secrets, settings = ["a short one".ljust(32), "r" * 32], {"subject-claim": "user_id"}
    with ThrowawayServer(secrets[0], refresh_secret=secrets[1], settings=settings) as server:
        guard, access = Guard.from_url(server.url), token(secrets[0], user_id=7)
        assert guard.refresh(token(secrets[1], user_id=7))
        guard.ban(7)
        assert guard.check(access).status == "banned"
        server.reset()
        assert guard.check(access)
    with pytest.raises(ProcessLookupError):
        os.kill(server.process.pid, 0)


@pytest.mark.parametrize(
    ("variable", "advice"),
    [("JWT_TEST_SERVER", "apt install"), ("JWT_TEST_MODULE", "make install")],
)
def test_what_is_missing_comes_with_how_to_install_it(monkeypatch, variable, advice):
    monkeypatch.setenv(variable, "missing")
    with pytest.raises(RuntimeError, match=advice):
        ThrowawayServer()


def test_a_wrong_setting_is_named():
    with pytest.raises(RuntimeError, match="leeway"):
        ThrowawayServer(settings={"leeway": "soon"})
