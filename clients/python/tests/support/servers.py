"""Throwaway servers with the module, on loopback."""

import itertools
import os
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

from .tokens import SECRET

HOST = "127.0.0.1"
PACKAGE = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("JWT_TEST_SERVER", "redis-server")
MODULE = PACKAGE.parents[1] / os.environ.get("JWT_TEST_MODULE", "target/release/libredis_jwt.so")
PRIMARY_NAME = "tokens"
SLOTS_PER_SHARD = 5462


def until(what, condition):
    deadline = time.monotonic() + 30
    while True:
        with suppress(redis.ConnectionError):
            if condition():
                return
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, *lines, has_module=True, flags=()):
        self.port = free_port()
        self.url = f"redis://{HOST}:{self.port}"
        self._directory = tempfile.TemporaryDirectory()
        self.folder = Path(self._directory.name)
        self._flags = flags
        (self.folder / "secret").write_text(SECRET)
        module = [f'loadmodule "{MODULE}" secret-file "{self.folder}/secret"'] if has_module else []
        basics = [f"bind {HOST}", f"port {self.port}", "logfile log"]
        (self.folder / "conf").write_text("\n".join([*basics, *module, *lines, ""]))
        self._admin = redis.Redis(
            HOST, self.port, protocol=2, decode_responses=True, retry=Retry(NoBackoff(), 0)
        )
        self._admin.response_callbacks.clear()

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.kill()
        self._admin.close()
        self._directory.cleanup()

    def start(self):
        command = [BINARY, self.folder / "conf", *self._flags]
        self._process = subprocess.Popen(command, cwd=self.folder)
        until("the server answers", lambda: self._process.poll() is not None or self.call("PING"))
        assert self._process.poll() is None, (self.folder / "log").read_text()

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._admin.connection_pool.disconnect()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WNOWAIT)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def call(self, *words):
        return self._admin.execute_command(*words)

    def calls_of(self, command):
        stats = self.call("INFO", "commandstats").lower()
        return int(stats.partition(f"cmdstat_{command.lower()}:calls=")[2].split(",")[0] or 0)

    @contextmanager
    def distrusting(self):
        """The module answers JWTUNAVAILABLE under a policy that can evict revocations."""
        self.call("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        try:
            yield
        finally:
            self.call("CONFIG", "SET", "maxmemory", "0", "maxmemory-policy", "noeviction")


class Node(Server):
    def __init__(self, *lines):
        self.bus_port = free_port()
        as_node = [
            "cluster-enabled yes",
            f"cluster-port {self.bus_port}",
            "repl-diskless-sync-delay 0",
        ]
        super().__init__(*as_node, *lines)

    @property
    def id(self):
        return self.call("CLUSTER", "MYID")


@contextmanager
def cluster(*lines, spares=0):
    """Three shards, and then the spare nodes, which have no slots."""
    with ExitStack() as stack:
        nodes = [stack.enter_context(Node(*lines)) for _ in range(3 + spares)]
        for index, node in enumerate(nodes[:3]):
            first = index * SLOTS_PER_SHARD
            node.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            node.call("CLUSTER", "ADDSLOTSRANGE", first, min(first + SLOTS_PER_SHARD - 1, 16383))
        for node, other in itertools.combinations(nodes, 2):
            node.call("CLUSTER", "MEET", HOST, other.port, other.bus_port)
        until("the cluster is up", lambda: all(map(_is_up, nodes)))
        yield nodes


def _is_up(node):
    info = node.call("CLUSTER", "INFO")
    return "cluster_state:ok" in info and "cluster_slots_ok:16384" in info


def is_in_step(replica):
    return "master_link_status:up" in replica.call("INFO", "replication")


def sentinel_for(primary):
    monitor = f"sentinel monitor {PRIMARY_NAME} {HOST} {primary.port} 1"
    return Server(monitor, has_module=False, flags=["--sentinel"])


def subject_on(shard):
    subjects = (uuid.uuid4().hex for _ in itertools.count())
    return next(name for name in subjects if key_slot(name.encode()) // SLOTS_PER_SHARD == shard)
