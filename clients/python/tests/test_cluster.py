import time
from contextlib import contextmanager

import pytest
from redis.crc import key_slot
from support import manual, servers
from support.guards import Guards
from support.servers import HOST, is_in_step, subject_on, until
from support.tokens import fresh, token

from redis_jwt_guard import GuardError, sweep


def checks_in(nodes):
    return sum(node.calls_of("JWT.CHECK") for node in nodes)


def slots_with_cutoffs(nodes):
    keys = (key for node in nodes for key in node.call("KEYS", "jwt-*cutoff*"))
    return {key_slot(key.encode()) for key in keys}


@contextmanager
def moving(slot, source, target):
    target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
    source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    try:
        yield
    finally:
        for node in (source, target):
            node.call("CLUSTER", "SETSLOT", slot, "STABLE")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(sweep, "_PATIENCE_SECONDS", 0.1)


@pytest.mark.parametrize("subject", ["a{b}c", "a}b", "{}", "{", "Zoë\n", "x" * 300, 1.50, {"a": 1}])
def test_a_token_finds_the_slot_of_an_odd_subject(guards, cluster, subject):
    guard, presented = guards.cluster(cluster), token(sub=subject)
    assert guard.check(presented)
    assert guard.revoke(presented)
    assert guard.check(presented).status == "revoked"


def test_a_right_guess_costs_one_round_trip(guards, cluster):
    user = fresh()
    for subject_claim, presented, round_trips in [
        ("sub", token(), 1),
        ("sub", token(sub=10**30), 1),
        ("sub", token(sub=None), 1),
        ("sub", "W1tbW1tb." + "W1tb" * 10_000 + ".x", 1),
        ("user.id", token(sub=user, user={"id": user}), 1),
        ("/a~1b/id", token(sub=user, **{"a/b": {"id": user}}), 1),
        ("user", token(sub=subject_on(0), user=subject_on(1)), 2),
    ]:
        client = guards.redis.RedisCluster(HOST, cluster[0].port)
        before = checks_in(cluster)
        assert guards.on(client, subject_claim=subject_claim).check(presented).status in {
            "valid",
            "malformed",
        }
        assert checks_in(cluster) - before == round_trips


def test_the_manuals_cluster_client(cluster):
    names = {}
    exec("from redis_jwt_guard import Guard\n" + manual.blocks("Outages", cluster[0].url)[0], names)
    assert names["guard"].check(token())


def test_a_plain_client_on_a_cluster_is_a_fault(guards, cluster):
    with pytest.raises(GuardError) as caught:
        guards.plain(cluster[0]).check(token())
    assert caught.value.code in {"MOVED", "JWTSLOT"}
    assert not caught.value.is_outage


def test_server_health_names_the_sick_node(guards, cluster):
    with cluster[2].distrusting():
        health = guards.cluster(cluster).server_health()
    assert health.status == "unavailable"
    assert health.detail.endswith(f"(node {HOST}:{cluster[2].port})")


def test_a_moving_slot_is_an_outage_and_is_missing_from_a_cutoff(guards, cluster, impatient):
    guard, user, tenant = guards.cluster(cluster), subject_on(0), fresh()
    with moving(key_slot(user.encode()), cluster[0], cluster[1]):
        assert guard.check(token(sub=user)).status == "unavailable"
        with pytest.raises(GuardError, match=r"\(1 of 16384 slots") as caught:
            guard.revoke_all(claim={"tenant": tenant}, force=True)
        assert caught.value.is_outage
    assert guard.check(token(sub=user, tenant=tenant))
    assert guard.check(token(sub=subject_on(0), tenant=tenant)).status == "revoked"


def test_revoke_all_outwaits_a_short_outage(guards, cluster, monkeypatch):
    guard, tenant = guards.cluster(cluster), fresh()
    in_outage = sweep._in_outage

    def mend_after_the_first_round(answers):
        for node in cluster[:2]:
            node.call("CLUSTER", "SETSLOT", slot, "STABLE")
        return in_outage(answers)

    user = subject_on(0)
    slot = key_slot(user.encode())
    monkeypatch.setattr(sweep, "_in_outage", mend_after_the_first_round)
    with moving(slot, cluster[0], cluster[1]):
        guard.revoke_all(claim={"tenant": tenant}, force=True)
    assert guard.check(token(sub=user, tenant=tenant)).status == "revoked"


def test_a_block_reaches_every_shard_though_one_alone_has_seen_its_claim(guards, cluster):
    guard, claim = guards.cluster(cluster), {fresh(): "acme"}
    assert guard.check(token(sub=subject_on(2), **claim))
    assert guard.block(claim=claim)
    assert [block.value for block in guard.blocks()] == ["acme"]
    later = [token(sub=subject_on(shard), iat=time.time() + 2, **claim) for shard in range(3)]
    assert {guard.check(each, with_cause=True).cause for each in later} == {"blocked"}
    assert guard.unblock(claim=claim)
    assert guard.blocks() == []


def test_revoke_all_refuses_a_wrong_call_once(guards, cluster):
    before = sum(node.calls_of("JWT.REVOKEALL") for node in cluster)
    with pytest.raises(GuardError, match=r"^ERR"):
        guards.cluster(cluster).revoke_all(before=time.time() // 1 + 3600)
    assert sum(node.calls_of("JWT.REVOKEALL") for node in cluster) == before + 1


def test_revoke_all_reaches_every_slot_through_a_move_an_outage_and_a_failover(guards, impatient):
    lines = ["cluster-require-full-coverage no", "cluster-node-timeout 60000"]
    with servers.cluster(*lines, spares=1) as (first, second, third, replica):
        until("the replica knows it", lambda: first.id in replica.call("CLUSTER", "NODES"))
        replica.call("CLUSTER", "REPLICATE", first.id)
        until("the replica is in step", lambda: is_in_step(replica))
        guard = guards.cluster([second], socket_timeout=1, retry=guards.retries(1))
        assert guard.check(token())

        # The client's map of the slots is now out of date.
        for node in (third, second, first):
            node.call("CLUSTER", "SETSLOT", 6000, "NODE", third.id)
        guard.revoke_all(before=1000)
        assert len(slots_with_cutoffs([first, second, third])) == 16384
        assert third.call("CLUSTER", "COUNTKEYSINSLOT", 6000) > 0

        first.kill()
        assert guard.check(token(sub=subject_on(0))).status == "unavailable"
        assert guard.check(token(sub=subject_on(2)))
        with pytest.raises(GuardError, match=r"^UNREACHABLE .*\(5461 of 16384 slots"):
            guard.revoke_all(reason="a leak")
        assert guard.check(token(sub=subject_on(2))).status == "revoked"

        replica.call("CLUSTER", "FAILOVER", "TAKEOVER")
        until("the guard has followed", lambda: guard.check(token(sub=subject_on(0))))
        moment = guard.revoke_all()
        for shard in range(3):
            assert guard.check(token(sub=subject_on(shard), iat=moment)).status == "revoked"
            assert guard.check(token(sub=subject_on(shard), iat=moment + 1))


def test_a_refused_login_is_a_fault(cluster):
    with Guards("asyncio") as guards:
        guard = guards.cluster(cluster, username="nobody", password="wrong")
        for call in [lambda: guard.check(token()), guard.server_health, guard.revoke_all]:
            with pytest.raises(GuardError, match=r"^NOAUTH"):
                call()
