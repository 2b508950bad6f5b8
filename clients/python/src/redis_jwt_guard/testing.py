"""A pytest plugin: a real server with the installed module, for an application's own tests.

PYTEST_DONT_REWRITE, or pytest warns where a test imports it too.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

_HOST = "127.0.0.1"
_PATIENCE_SECONDS = 20
_INSTALLED = [Path(root, "lib/redis/modules/libredis_jwt.so") for root in ("/usr/local", "/usr")]


class ThrowawayServer:
    """It starts at once, and ends at `stop`, after a `with` block, or with this process.

    `secret` is what your tests sign with. `settings` are the module's, with absolute paths.
    """

    def __init__(
        self,
        secret: str | None = None,
        *,
        refresh_secret: str | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        binary, module = _find_server(), _find_module()
        self.secret = secrets.token_hex(32) if secret is None else secret
        self.port = _free_port()
        self.url = f"redis://{_HOST}:{self.port}"

        folder = Path(tempfile.mkdtemp(prefix="redis-jwt-test-"))
        usual = {"allow-weak-keys": "yes", "secret-encoding": "raw"}
        for name, value in [("secret", self.secret), ("refresh-secret", refresh_secret)]:
            if value is not None:
                (folder / name).write_text(value, "utf-8")
                usual[f"{name}-file"] = name
        lines = [f"bind {_HOST}", f"port {self.port}", 'save ""', f"loadmodule {_quoted(module)}"]
        lines += [f"jwt.{name} {_quoted(it)}" for name, it in {**usual, **(settings or {})}.items()]
        (folder / "redis.conf").write_text("\n".join(lines), "utf-8")

        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [binary, "redis.conf"], cwd=folder, stdout=log, stderr=log
            )
        self._client = redis.Redis(_HOST, self.port, retry=Retry(NoBackoff(), 0))
        self._discard = weakref.finalize(self, _discard, self.process, folder)
        if not self._becomes_ready():
            said = (folder / "log").read_text("utf-8", "replace")
            self.stop()
            raise RuntimeError(f"{binary} did not start. It needs Redis 7.0 or Valkey.\n{said}")

    def reset(self) -> None:
        """Forgets every revocation. Connections stay open."""
        self._client.flushall()
        # A flush is a loss, which would refuse the tokens that a test dates in the past.
        self._client.execute_command("JWT.ADOPT", "*")

    def stop(self) -> None:
        self._client.close()
        self._discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _becomes_ready(self) -> bool:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(redis.RedisError):
                return bool(self._client.execute_command("JWT.HEALTH"))
            time.sleep(0.005)
        return False


@pytest.fixture(scope="session")
def redis_jwt_server() -> Iterator[ThrowawayServer]:
    """Define a fixture of this name to give the server your own secret or settings."""
    with ThrowawayServer() as server:
        yield server


@pytest.fixture
def redis_jwt(redis_jwt_server: ThrowawayServer) -> ThrowawayServer:
    """The server, with nothing revoked."""
    redis_jwt_server.reset()
    return redis_jwt_server


def _find_server() -> str:
    named = os.environ.get("JWT_TEST_SERVER")
    names = [named] if named else ["redis-server", "valkey-server"]
    for found in filter(None, map(shutil.which, names)):
        return os.path.abspath(found)
    raise RuntimeError(
        f'there is no {" or ".join(names)}: install one, as with "apt install redis-server", '
        "or name it in JWT_TEST_SERVER"
    )


def _find_module() -> str:
    named = os.environ.get("JWT_TEST_MODULE")
    places = [Path(named).resolve()] if named else _INSTALLED
    for found in filter(Path.exists, places):
        return str(found)
    raise RuntimeError(
        f'there is no {" or ".join(map(str, places))}: run "make && sudo make install" in '
        "redis-jwt's source, or name the file in JWT_TEST_MODULE"
    )


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _discard(process: subprocess.Popen[bytes], folder: Path) -> None:
    process.kill()
    process.wait()
    shutil.rmtree(folder)
