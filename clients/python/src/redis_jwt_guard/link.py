"""redis-py's blocking and asyncio clients behind one interface.

The commands are coroutines that await nothing but a `Link`. `BlockingLink` never suspends, so over
it they run to their end without an event loop.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import redis
import redis.asyncio
from redis.client import NEVER_DECODE
from redis.exceptions import SlotNotCoveredError

from .errors import CLIENT_ERRORS, GuardError, classify

Command = Sequence[str]
BlockingClient = redis.Redis | redis.RedisCluster
AsyncClient = redis.asyncio.Redis | redis.asyncio.RedisCluster
_Pipeline = redis.client.Pipeline | redis.cluster.ClusterPipeline | redis.asyncio.client.Pipeline

# The module speaks UTF-8, whatever the client's `encoding` and `decode_responses` are.
_RAW_REPLY = {NEVER_DECODE: True}

# Sentinel names the replica that it has promoted about a second later.
_FAILOVER_PATIENCE_SECONDS = 3.0
_FAILOVER_PAUSE_SECONDS = 0.2
_SIGNS_OF_A_FAILOVER = {"JWTUNCONFIRMED", "READONLY", "UNBLOCKED"}


class Link(ABC):
    """Raises no error of redis-py's. The methods that speak of shards are for a cluster only."""

    def __init__(self, client: Any) -> None:
        # A pipeline is a client by its type, but only queues: a write would seem to have been made.
        if isinstance(client, _Pipeline):
            raise TypeError("a guard needs the client itself, and not a pipeline")
        self._client = client
        self.is_cluster = isinstance(client, redis.RedisCluster | redis.asyncio.RedisCluster)

    async def send(self, command: Command, **routing: Any) -> Any:
        """A command that meets a failover is sent again, to the primary of that moment."""
        deadline = 0.0
        while True:
            try:
                return _decoded(await self._execute(*_encoded(command), **_RAW_REPLY, **routing))
            except CLIENT_ERRORS as error:
                failure = classify(error)
            if failure.code in _SIGNS_OF_A_FAILOVER:
                deadline = deadline or time.monotonic() + _FAILOVER_PATIENCE_SECONDS
                # A name or a proxy leads only a new connection to the new primary.
                if not self.is_cluster:
                    with suppress(*CLIENT_ERRORS):
                        await self._drop_next_connection()
            # Raised out here so that redis-py's error, which can quote the token, is no context.
            if not failure.is_outage or time.monotonic() >= deadline:
                raise failure
            await self.sleep(_FAILOVER_PAUSE_SECONDS)

    async def send_to_primaries(self, command: Command) -> None:
        """Raises the first error. In a cluster it names the node."""
        if not self.is_cluster:
            await self.send(command)
            return
        await self._learn_slots()
        for node in self._client.get_primaries():
            try:
                await self.send(command, target_nodes=node)
            except GuardError as error:
                raise GuardError(error.code, f"{error.message} (node {node.name})") from None

    async def by_shard(self, keys: Iterable[str]) -> dict[str | None, list[str]]:
        """Groups the keys by the node that the client believes to own them."""
        await self._learn_slots()
        shards: dict[str | None, list[str]] = defaultdict(list)
        for key in keys:
            try:
                shards[self._client.get_node_from_key(key).name].append(key)
            except SlotNotCoveredError:
                shards[None].append(key)
        return shards

    async def send_to_shard(self, commands: Sequence[Command]) -> list[Any]:
        """Pipelines commands for one node, and follows no redirection. An error is a reply."""
        try:
            replies = await self._pipeline([_encoded(command) for command in commands])
        except CLIENT_ERRORS as error:
            return [classify(error)] * len(commands)
        return [
            classify(reply) if isinstance(reply, Exception) else _decoded(reply)
            for reply in replies
        ]

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def _execute(self, *words: str | bytes, **options: Any) -> Any: ...

    @abstractmethod
    async def _pipeline(self, commands: list[list[str | bytes]]) -> Any: ...

    @abstractmethod
    async def _learn_slots(self) -> None: ...

    @abstractmethod
    async def _drop_next_connection(self) -> None: ...


class BlockingLink(Link):
    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def _execute(self, *words: str | bytes, **options: Any) -> Any:
        return self._client.execute_command(*words, **options)

    async def _pipeline(self, commands: list[list[str | bytes]]) -> Any:
        # The cluster's own pipeline would wait out a silent node's timeout once for each command.
        node = self._client.get_node_from_key(commands[0][1])
        pipeline = self._client.get_redis_connection(node).pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return pipeline.execute(raise_on_error=False)

    async def _learn_slots(self) -> None:
        """This client has learnt them when it was made."""

    async def _drop_next_connection(self) -> None:
        connection = self._client.connection_pool.get_connection()
        connection.disconnect()
        self._client.connection_pool.release(connection)


class AsyncLink(Link):
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _execute(self, *words: str | bytes, **options: Any) -> Any:
        return await self._client.execute_command(*words, **options)

    async def _pipeline(self, commands: list[list[str | bytes]]) -> Any:
        pipeline = self._client.pipeline()
        for command in commands:
            pipeline.execute_command(*command)
        return await pipeline.execute(raise_on_error=False, allow_redirections=False)

    async def _learn_slots(self) -> None:
        try:
            await self._client.initialize()
        except CLIENT_ERRORS as error:
            raise classify(error) from None

    async def _drop_next_connection(self) -> None:
        connection = await self._client.connection_pool.get_connection()
        try:
            await connection.disconnect()
        finally:
            await self._client.connection_pool.release(connection)


def _encoded(command: Command) -> list[str | bytes]:
    name, *arguments = command
    return [name, *(argument.encode() for argument in arguments)]


def _decoded(reply: Any) -> Any:
    if isinstance(reply, bytes):
        return reply.decode(errors="replace")
    if isinstance(reply, list):
        return [_decoded(item) for item in reply]
    if isinstance(reply, dict):
        return {_decoded(name): _decoded(value) for name, value in reply.items()}
    return reply
