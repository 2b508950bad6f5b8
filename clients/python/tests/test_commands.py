"""Every method, on every kind of client."""

import itertools
import time
import uuid

import pytest
from support.guards import Guards
from support.tokens import claims_of, fresh, logout_token, token

from redis_jwt_guard import GuardError, Refused, ServerHealth, SessionStart

CLIENTS = itertools.product(
    ["blocking", "asyncio"], ["plain", "cluster", "sentinel"], ["resp2", "resp3"], ["text", "bytes"]
)


@pytest.fixture(scope="module", params=list(CLIENTS), ids="-".join)
def guard(request, server, cluster, sentinel):
    kind, topology, protocol, replies = request.param
    target = {"plain": server, "cluster": cluster, "sentinel": sentinel}[topology]
    with Guards(kind) as guards:
        options = {"protocol": int(protocol[-1]), "decode_responses": replies == "text"}
        yield getattr(guards, topology)(target, **options)


def test_only_a_valid_verdict_is_true(guard):
    good = token(name="Zoë", big=2**70)
    verdict = guard.check(good)
    assert verdict
    assert (verdict.status, verdict.claims, verdict.cause) == ("valid", claims_of(good), None)
    for status, bad in [
        ("expired", token(exp=time.time() - 1)),
        ("bad-signature", token(secret=fresh() * 4)),
        ("malformed", "opaque"),
        ("malformed", ""),
    ]:
        verdict = guard.check(bad)
        assert not verdict
        assert (verdict.status, verdict.claims) == (status, None)


def test_demands_reach_the_module(guard):
    good = token(use="api", scope="a b", realm_access={"roles": ["staff"]})
    for demands, status in [
        ({"claims": {"use": "api"}, "typ": "JWT", "no_claim": "cnf", "scope": "a"}, "valid"),
        ({"scope": ["a", "b"], "any_of": {"realm_access.roles": ("admin", "staff")}}, "valid"),
        ({"claims": {}, "scope": None}, "valid"),
        ({"claims": {"use": "refresh"}}, "wrong-claim"),
        ({"typ": "at+jwt"}, "wrong-claim"),
        ({"no_claim": ["cnf", "use"]}, "wrong-claim"),
        ({"scope": ["a", "c"]}, "forbidden"),
        ({"any_of": {"realm_access.roles": ["admin"]}}, "forbidden"),
    ]:
        assert guard.check(good, **demands).status == status
        assert guard.explain(good, **demands).status == status
    assert guard.consume(good, scope="c").status == "forbidden"
    assert guard.consume(good, scope="a")


def test_revoke_ends_a_token_or_its_session(guard):
    user, session = fresh(), fresh()
    first, second, third = (token(sub=user, sid=session) for _ in range(3))
    assert guard.is_revoked(first) is False
    assert [guard.revoke(first), guard.revoke(first), guard.is_revoked(first)] == [1, 0, 1]
    assert guard.check(first, with_cause=True).cause == "token"
    assert guard.check(first).cause is None
    assert guard.check(second, with_cause=True)
    assert guard.revoke(second, session=True) is True
    assert guard.check(third, with_cause=True).cause == "session"


def test_a_write_on_a_bad_token_raises(guard):
    for bad in [token(secret=fresh() * 4), "Bearer x", None]:
        with pytest.raises(GuardError) as caught:
            guard.revoke(bad)
        assert (caught.value.code, caught.value.is_outage) == ("JWTINVALID", False)


def test_revoke_id_takes_numbers_and_uuids(guard):
    user, id = uuid.uuid4().int % 10**9, uuid.uuid4()
    presented = token(sub=user, jti=str(id), exp=time.time() + 60)
    assert guard.revoke_id(user, id, exp=claims_of(presented)["exp"]) is True
    assert guard.check(presented).status == "revoked"
    with pytest.raises(GuardError, match=r"^ERR EXAT"):
        guard.revoke_id(user, fresh(), exp=1)


def test_consume_spends_once(guard):
    user, session = fresh(), fresh()
    refresh, other = token(sub=user, sid=session), token(sub=user, tv=0)
    assert guard.consume(refresh)
    assert guard.consume(refresh, grace_seconds=60)
    assert guard.consume(refresh, on_reuse="none").status == "reused"
    assert guard.check(other)
    assert guard.consume(refresh, on_reuse="subject").status == "reused"
    assert guard.check(other).status == "stale-version"


def test_versions_and_bans(guard):
    user = f"Zoë {fresh()}"
    assert [guard.get_version(user), guard.bump_version(user)] == [0, 1]
    assert guard.check(token(sub=user, tv=0)).status == "stale-version"
    assert [guard.set_version(user, 7), guard.set_version(user, 3)] == [7, 7]
    assert [guard.ban(user, seconds=60.0), guard.is_banned(user)] == [8, True]
    verdict = guard.check(token(sub=user, tv=8))
    assert verdict.status == "banned"
    assert "UNBAN" not in verdict.detail
    assert [guard.unban(user), guard.unban(user), guard.is_banned(user)] == [True, False, False]
    assert guard.check(token(sub=user, tv=8))


def test_logout(guard):
    user, session = fresh(), fresh()
    logout = logout_token(sub=user, sid=session)
    assert [guard.logout(logout), guard.logout(logout)] == [True, False]
    assert guard.check(token(sub=user, sid=session)).status == "revoked"


def test_devices(guard):
    user, phone, laptop, tablet = fresh(), fresh(), fresh(), fresh()
    assert guard.sessions(user) == []
    assert guard.start_session(user, phone, version=0) == SessionStart("started", 0, [])
    for status, options in [
        ("stale-version", {"version": 1}),
        ("too-many-sessions", {"max": 1, "when_full": "reject"}),
    ]:
        refused = guard.start_session(user, laptop, **options)
        assert (bool(refused), refused.status) == (False, status)
    login = guard.start_session(user, laptop, max=1, idle_seconds=60, info="Zoë's")
    assert (bool(login), login.replaced) == (True, [phone])
    assert guard.consume(token(sub=user, sid=phone), with_cause=True).cause == "replaced"

    guard.start_session(user, tablet, lifetime_seconds=30)
    newer, older = guard.sessions(user)
    assert (newer.session, newer.ends - newer.started, newer.info) == (tablet, 30_000, None)
    assert (older.session, older.ends - older.active, older.info) == (laptop, 60_000, "Zoë's")

    assert guard.end_session(user, fresh(), owned=True) is False
    assert guard.end_others(user, tablet) == 1
    assert guard.end_session(user, tablet, owned=True) is True
    assert guard.sessions(user) == []


def test_each_write_is_audited_until_the_user_is_forgotten(guard):
    user, note = fresh(), {"by": "support", "reason": "a test"}
    assert guard.check(token(sub=user, sid=fresh()))
    guard.revoke(token(sub=user), **note)
    guard.revoke_id(user, fresh(), **note)
    guard.start_session(user, fresh(), **note)
    guard.end_session(user, fresh(), **note)
    spent = token(sub=user)
    for _ in range(2):
        guard.consume(spent, on_reuse="none", **note)
    guard.end_others(user, fresh(), **note)
    guard.logout(logout_token(sub=user), **note)
    guard.bump_version(user, **note)
    guard.set_version(user, 5, **note)
    guard.ban(user, **note)
    guard.unban(user, **note)
    assert [(record["by"], record["reason"]) for record in guard.history(user)] == [
        (*note.values(),)
    ] * 11
    assert [record["event"] for record in guard.history(user, count=2)] == ["unban", "ban"]
    assert [guard.forget(user), guard.history(user), guard.forget(fresh())] == [True, [], False]


def test_explain(guard):
    presented = token()
    explanation = guard.explain(presented)
    assert explanation
    assert (explanation.realm, explanation.signature) == ("default", "verified")
    assert set(explanation.rules.values()) == {"ok"}
    assert explanation.key_names["token"].endswith(claims_of(presented)["jti"])
    assert explanation.honoured_until == claims_of(presented)["exp"]
    guard.revoke(presented)
    assert (explanation.cause, guard.explain(presented).cause) == (None, "token")
    unread = guard.explain("opaque")
    assert (bool(unread), unread.claims, unread.key_names) == (False, None, {})


def test_server_health(guard):
    assert guard.server_health() == guard.server_health(realm="*") == ServerHealth("ok")
    with pytest.raises(GuardError, match=r"^ERR .*nowhere"):
        guard.server_health(realm="nowhere")


def test_a_flawed_token_is_refused_with_its_cause(guard):
    for flawed, cause in [
        (None, "NoneType"),
        (token().encode(), "bytes"),
        (f"Bearer {token()}", "Bearer"),
        ("{tag}" + token(), "hash tag"),
        (token() + "\ud800", "ASCII"),
        (token(padding="x" * 65_536), "max_token_bytes"),
    ]:
        verdict = guard.check(flawed)
        assert isinstance(verdict, Refused)
        assert verdict.status == "malformed"
        assert cause in verdict.detail
    assert guard.check(token() + "\n")
