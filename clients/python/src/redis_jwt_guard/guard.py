"""`Guard` and `AsyncGuard`: the same commands, on a blocking and on an asyncio client."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypedDict, TypeVar, Unpack

import redis
import redis.asyncio
import redis.asyncio.retry
import redis.retry
from redis.backoff import NoBackoff

from .commands import Commands
from .link import AsyncClient, AsyncLink, BlockingClient, BlockingLink, Link
from .router import Router

_P = ParamSpec("_P")
_Result = TypeVar("_Result")

# redis-py's own defaults can hold a request for a minute or more, and refuse a burst of requests.
_POOL_OPTIONS: dict[str, Any] = {
    "socket_timeout": 1,
    "socket_connect_timeout": 1,
    "max_connections": 50,
    "timeout": 1,
}


class GuardOptions(TypedDict, total=False):
    realm: str | None
    """The realm of calls that name none."""
    max_token_bytes: int
    """Longer tokens are `malformed` and not sent. The default is the server's: 65,536."""
    subject_claim: str
    """The server's `subject-claim`. In a cluster, a wrong one costs a round trip."""
    id_claim: str
    """The server's `id-claim`, likewise, for tokens without a subject."""


class AsyncGuard(Commands):
    """The module's commands on a client of `redis.asyncio`: plain, cluster or from Sentinel."""

    def __init__(self, client: AsyncClient, **options: Unpack[GuardOptions]) -> None:
        if not isinstance(client, AsyncClient):
            raise TypeError("AsyncGuard needs a client of redis.asyncio. Guard takes the others.")
        super().__init__(*_set_up(AsyncLink(client), **options))
        self.client = client

    @classmethod
    def from_url(cls, url: str, **options: Unpack[GuardOptions]) -> Self:
        """A guard for one server, on a new client that gives up after a second of silence."""
        retry = redis.asyncio.retry.Retry(NoBackoff(), 1, (redis.ConnectionError,))
        pool = redis.asyncio.BlockingConnectionPool.from_url(url, retry=retry, **_POOL_OPTIONS)
        return cls(redis.asyncio.Redis.from_pool(pool), **options)


def _blocking(
    command: Callable[Concatenate[Commands, _P], Coroutine[Any, Any, _Result]],
) -> Callable[Concatenate["Guard", _P], _Result]:
    @functools.wraps(command)
    def method(guard: "Guard", /, *args: _P.args, **kwargs: _P.kwargs) -> _Result:
        try:
            # A `BlockingLink` never suspends, so the first step is the whole command.
            command(guard._commands, *args, **kwargs).send(None)
        except StopIteration as finished:
            result: _Result = finished.value
            return result
        raise RuntimeError(f"{command.__name__} awaited something other than its link")

    return method


class Guard:
    """The module's commands on a blocking client of redis-py: plain, cluster or from Sentinel.

    Threads may share it.
    """

    def __init__(self, client: BlockingClient, **options: Unpack[GuardOptions]) -> None:
        if not isinstance(client, BlockingClient):
            raise TypeError("Guard needs a Redis or RedisCluster. AsyncGuard takes asyncio's.")
        self._commands = Commands(*_set_up(BlockingLink(client), **options))
        self.client = client

    @classmethod
    def from_url(cls, url: str, **options: Unpack[GuardOptions]) -> Self:
        """A guard for one server, on a new client that gives up after a second of silence."""
        retry = redis.retry.Retry(NoBackoff(), 1, (redis.ConnectionError,))
        pool = redis.BlockingConnectionPool.from_url(url, retry=retry, **_POOL_OPTIONS)
        return cls(redis.Redis.from_pool(pool), **options)

    check = _blocking(Commands.check)
    consume = _blocking(Commands.consume)
    refresh = _blocking(Commands.refresh)
    prove = _blocking(Commands.prove)
    is_revoked = _blocking(Commands.is_revoked)
    explain = _blocking(Commands.explain)
    revoke = _blocking(Commands.revoke)
    revoke_id = _blocking(Commands.revoke_id)
    logout = _blocking(Commands.logout)
    get_version = _blocking(Commands.get_version)
    bump_version = _blocking(Commands.bump_version)
    set_version = _blocking(Commands.set_version)
    ban = _blocking(Commands.ban)
    is_banned = _blocking(Commands.is_banned)
    unban = _blocking(Commands.unban)
    revoke_all = _blocking(Commands.revoke_all)
    block = _blocking(Commands.block)
    unblock = _blocking(Commands.unblock)
    blocks = _blocking(Commands.blocks)
    adopt = _blocking(Commands.adopt)
    start_session = _blocking(Commands.start_session)
    sessions = _blocking(Commands.sessions)
    end_session = _blocking(Commands.end_session)
    end_others = _blocking(Commands.end_others)
    history = _blocking(Commands.history)
    forget = _blocking(Commands.forget)
    server_health = _blocking(Commands.server_health)


def _set_up(
    link: Link,
    *,
    realm: str | None = None,
    max_token_bytes: int = 65_536,
    subject_claim: str = "sub",
    id_claim: str = "jti",
) -> tuple[Router, str | None]:
    if not all(isinstance(name, str) for name in (realm or "", subject_claim, id_claim)):
        raise TypeError("realm, subject_claim and id_claim must be strings")
    if not isinstance(max_token_bytes, int) or max_token_bytes < 1:
        raise ValueError("max_token_bytes must be a whole number above 0")
    return Router(link, max_token_bytes, (subject_claim, id_claim)), realm
