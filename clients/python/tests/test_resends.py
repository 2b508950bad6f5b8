"""What each write does when its reply is lost, and redis-py sends it again."""

import time
from contextlib import ExitStack

import pytest
from support.relay import Relay
from support.servers import HOST, subject_on
from support.tokens import fresh, logout_token, token

from redis_jwt_guard import SessionStart

TIMEOUT = 0.25


@pytest.fixture
def relay(server):
    with Relay(server) as relay:
        yield relay
        assert relay.sends >= 2, "nothing was sent again"


@pytest.fixture
def guard(guards, relay):
    return guards.plain(relay, socket_timeout=TIMEOUT, retry=guards.retries(5))


def test_consume_is_no_theft(guard, relay):
    user, session = fresh(), fresh()
    refresh, access = token(sub=user, sid=session), token(sub=user, sid=session)
    relay.drop_first_reply_to("JWT.CONSUME")
    assert guard.consume(refresh)
    assert guard.check(access)
    assert guard.consume(refresh).status == "reused"
    assert guard.check(access).status == "revoked"


def test_consume_sees_a_ban_between_the_two_sends(guard, relay, server):
    user = fresh()
    relay.drop_first_reply_to("JWT.CONSUME", lambda: server.call("JWT.BAN", user))
    assert guard.consume(token(sub=user)).status == "banned"


def test_consume_is_no_theft_in_a_cluster(guards, cluster):
    with ExitStack() as stack:
        relays = {node.port: stack.enter_context(Relay(node)) for node in cluster}
        guard = guards.cluster(
            cluster,
            socket_timeout=2 * TIMEOUT,
            address_remap=lambda address: (HOST, relays[address[1]].port),
        )
        relay = relays[cluster[1].port]
        relay.drop_first_reply_to("JWT.CONSUME")
        assert guard.consume(token(sub=subject_on(1), sid=fresh()))
        assert relay.sends >= 2


@pytest.mark.parametrize("command", ["REVOKE", "REVOKEID", "ENDSESSION", "LOGOUT"])
def test_a_revocation_holds_and_returns_false(guard, relay, command):
    user, session, id = fresh(), fresh(), fresh()
    presented = token(sub=user, sid=session, jti=id)
    guard.start_session(user, session)
    write = {
        "REVOKE": lambda: guard.revoke(presented),
        "REVOKEID": lambda: guard.revoke_id(user, id),
        "ENDSESSION": lambda: guard.end_session(user, session, owned=True),
        "LOGOUT": lambda: guard.logout(logout_token(sub=user, sid=session)),
    }[command]
    relay.drop_first_reply_to(f"JWT.{command}")
    assert write() is False
    assert guard.check(presented).status == "revoked"


def test_unban_holds_and_returns_false(guard, relay):
    user = fresh()
    guard.ban(user)
    relay.drop_first_reply_to("JWT.UNBAN")
    assert guard.unban(user) is False
    assert guard.is_banned(user) is False


@pytest.mark.parametrize(("method", "command"), [("bump_version", "BUMPVER"), ("ban", "BAN")])
def test_a_bump_counts_twice_and_returns_the_version_in_force(guard, relay, method, command):
    user = fresh()
    relay.drop_first_reply_to(f"JWT.{command}")
    assert getattr(guard, method)(user) == relay.sends == guard.get_version(user)


def test_forget_returns_true(guard, relay):
    user = fresh()
    relay.drop_first_reply_to("JWT.FORGET")
    assert guard.forget(user) is True
    assert (guard.get_version(user), guard.history(user)) == (relay.sends, [])


def test_set_version_is_the_same(guard, relay):
    relay.drop_first_reply_to("JWT.SETVER")
    assert guard.set_version(fresh(), 7) == 7


@pytest.mark.parametrize("when_full", ["replace", "reject"])
def test_start_session_starts_one(guard, relay, when_full):
    user, session = fresh(), fresh()
    if when_full == "replace":
        guard.start_session(user, fresh())
    relay.drop_first_reply_to("JWT.STARTSESSION")
    login = guard.start_session(user, session, version=0, max=1, when_full=when_full)
    assert login == SessionStart("started", 0, [])
    assert [listed.session for listed in guard.sessions(user)] == [session]


def test_end_others_still_spares_its_session(guard, relay):
    user, spared, other = fresh(), fresh(), fresh()
    guard.start_session(user, other)
    relay.drop_first_reply_to("JWT.ENDOTHERS")
    assert guard.end_others(user, spared) == 0
    assert guard.check(token(sub=user, sid=spared))
    assert guard.check(token(sub=user, sid=other)).status == "revoked"


def test_revoke_all_returns_the_cutoff_in_force(guard, relay):
    tenant = fresh()
    relay.drop_first_reply_to("JWT.REVOKEALL")
    cutoff = guard.revoke_all(claim={"tenant": tenant}, force=True)
    assert guard.check(token(tenant=tenant, iat=cutoff)).status == "revoked"
    assert guard.check(token(tenant=fresh(), iat=cutoff))
    assert cutoff <= time.time()
