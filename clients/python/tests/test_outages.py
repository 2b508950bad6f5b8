import asyncio
import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from support.relay import Relay
from support.servers import Server, is_in_step, sentinel_for, until
from support.tokens import fresh, token

from redis_jwt_guard import AsyncGuard, Guard, GuardError, link


def assert_outage(guard, code):
    for reply in [guard.check(token()), guard.consume(token()), guard.server_health()]:
        assert (bool(reply), reply.status) == (False, "unavailable")
        assert reply.detail.startswith(f"{code} ")
    with pytest.raises(GuardError) as caught:
        guard.is_banned(fresh())
    assert (caught.value.code, caught.value.is_outage) == (code, True)


def fault_of(guard, presented):
    with pytest.raises(GuardError) as caught:
        guard.check(presented)
    assert not caught.value.is_outage
    assert presented[:30] not in "".join(traceback.format_exception(caught.value))
    return caught.value


def test_a_dead_server_is_an_outage_until_it_is_back(guards, own_server):
    guard = guards.from_url(own_server.url)
    assert guard.check(token())
    own_server.kill()
    assert_outage(guard, "UNREACHABLE")
    own_server.start()
    assert guard.check(token())


def test_a_restart_between_two_calls_goes_unnoticed(guards, own_server):
    guard = guards.from_url(own_server.url)
    assert guard.check(token())
    own_server.kill()
    own_server.start()
    assert guard.check(token())


def test_a_late_reply_is_never_taken_for_the_next_tokens(guards, own_server):
    guard, revoked = guards.from_url(f"{own_server.url}?socket_timeout=0.2"), token()
    own_server.call("JWT.REVOKE", revoked)
    until("the guard has a connection", lambda: guard.check(token()))
    own_server.freeze()
    assert_outage(guard, "UNREACHABLE")
    own_server.thaw()
    own_server.call("PING")
    assert guard.check(revoked).status == "revoked"


def test_a_cancelled_check_leaves_no_reply_behind(own_server):
    async def main():
        guard, revoked = AsyncGuard.from_url(own_server.url), token()
        await guard.revoke(revoked)
        own_server.freeze()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(guard.check(token()), 0.05)
        own_server.thaw()
        assert (await guard.check(revoked)).status == "revoked"
        await guard.client.aclose()

    asyncio.run(main())


def test_a_server_that_cannot_trust_its_data_is_an_outage(guards, server):
    with server.distrusting():
        assert_outage(guards.plain(server), "JWTUNAVAILABLE")


def test_a_replica_without_its_primary_is_an_outage(guards, own_server):
    guard = guards.plain(own_server)
    assert guard.check(token())
    with Server() as primary:
        primary.freeze()
        own_server.call("CONFIG", "SET", "replica-serve-stale-data", "no")
        own_server.call("REPLICAOF", "127.0.0.1", primary.port)
        verdict = guard.check(token())
    assert (verdict.status, verdict.detail.split()[0]) == ("unavailable", "MASTERDOWN")


def test_a_missing_module_is_a_fault_that_quotes_no_token(guards):
    with Server(has_module=False) as server:
        fault = fault_of(guards.plain(server), token())
    assert str(fault) == str(pickle.loads(pickle.dumps(fault))) == "ERR unknown command 'JWT.CHECK'"


def test_a_refused_login_or_right_is_a_fault(guards, own_server):
    own_server.call("ACL", "SETUSER", "app", "on", ">right", "+@connection")
    login = {"username": "app", "retry": guards.retries(0)}
    assert fault_of(guards.plain(own_server, password="wrong", **login), token()).code == "NOAUTH"
    assert fault_of(guards.plain(own_server, password="right", **login), token()).code == "NOPERM"


def test_a_damaged_record_is_a_fault(guards, server):
    guard, user, other = guards.plain(server), fresh(), fresh()
    guard.bump_version(user)
    for field in server.call("HKEYS", f"jwt-subject:{user}"):
        server.call("HSET", f"jwt-subject:{user}", field, "soon")
    server.call("SET", f"jwt-subject:{other}", "text")
    assert fault_of(guard, token(sub=user)).code == "JWTDAMAGED"
    assert fault_of(guard, token(sub=other)).code == "WRONGTYPE"


def test_a_burst_waits_for_a_connection(server):
    users = [fresh() for _ in range(300)]
    tokens = [token(sub=user) for user in users]
    url = f"{server.url}?timeout=30&socket_timeout=30&socket_connect_timeout=30"

    async def in_tasks():
        guard = AsyncGuard.from_url(url)
        async with guard.client:
            return await asyncio.gather(*map(guard.check, tokens))

    with ThreadPoolExecutor(120) as threads:
        in_threads = list(threads.map(Guard.from_url(url).check, tokens))
    for verdicts in [in_threads, asyncio.run(in_tasks())]:
        assert [verdict.claims["sub"] for verdict in verdicts] == users


def is_late(primary):
    try:
        primary.call("JWT.BUMPVER", "probe")
    except redis.ResponseError as error:
        return str(error).startswith("JWTUNCONFIRMED")
    return False


def test_a_write_that_no_replica_confirms_is_repeated_and_then_an_outage(guards, monkeypatch):
    monkeypatch.setattr(link, "_FAILOVER_PATIENCE_SECONDS", 0.5)
    with (
        Server("repl-diskless-sync-delay 0", "jwt.replica-wait-ms 50") as primary,
        Server(f"replicaof 127.0.0.1 {primary.port}") as replica,
    ):
        until("the replica is in step", lambda: is_in_step(replica))
        until("the primary counts it", lambda: primary.call("WAIT", 1, 100) == 1)
        guard = guards.plain(primary)

        replica.freeze()
        # Where the module cannot wait, the first write only finds out that the replica is late.
        until("the replica is late", lambda: is_late(primary))
        with pytest.raises(GuardError) as caught:
            guard.revoke(token())
        assert (caught.value.code, caught.value.is_outage) == ("JWTUNCONFIRMED", True)
        assert primary.calls_of("JWT.REVOKE") > 1


def test_a_write_leaves_a_demoted_server_behind_one_address(guards, own_server):
    with Server() as server, Relay(own_server) as relay:
        guard, presented = guards.plain(relay), token()
        assert guard.check(presented)
        own_server.call("REPLICAOF", "127.0.0.1", server.port)
        relay.target = ("127.0.0.1", server.port)
        assert guard.revoke(presented)
        assert server.call("JWT.ISREVOKED", presented)


def test_a_sentinel_client_follows_a_failover(guards):
    with (
        Server("repl-diskless-sync-delay 0") as primary,
        Server(f"replicaof 127.0.0.1 {primary.port}") as replica,
    ):
        until("the replica is in step", lambda: is_in_step(replica))
        with sentinel_for(primary) as sentinel:
            guard, revoked = guards.sentinel(sentinel, retry=guards.retries(0)), token()
            guard.revoke(revoked)
            until("it has the revocation", lambda: replica.call("JWT.ISREVOKED", revoked))
            until(
                "the Sentinel knows the replica",
                lambda: any(
                    "ok" in fields for fields in sentinel.call("SENTINEL", "REPLICAS", "tokens")
                ),
            )
            primary.kill()
            assert_outage(guard, "UNREACHABLE")
            sentinel.call("SENTINEL", "FAILOVER", "tokens")
            until("the guard has followed", lambda: guard.check(token()))
            assert guard.check(revoked).status == "revoked"
            assert guard.bump_version(fresh()) == 1
