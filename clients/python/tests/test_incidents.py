import time

import pytest
from support.tokens import Holder, fresh, token

from redis_jwt_guard import GuardError


@pytest.fixture
def guard(guards, own_server):
    return guards.plain(own_server)


def test_a_block_refuses_new_tokens_until_it_is_lifted(guard):
    claim, old, new = {"tenant": "acme"}, token(tenant="acme"), {"iat": time.time() + 2}
    assert guard.check(old)
    assert [guard.block(claim=claim, seconds=60), guard.block(claim=claim)] == [True, False]
    assert guard.check(token(**claim, **new), with_cause=True).cause == "blocked"
    (block,) = guard.blocks()
    assert (block.claim, block.value, block.key, block.until) == ("tenant", "acme", None, None)
    assert [guard.unblock(claim=claim), guard.unblock(claim=claim)] == [True, False]
    assert (guard.blocks(), guard.check(old).status) == ([], "revoked")


def test_a_write_that_ends_nothing_says_so(guard):
    assert guard.check(token())
    for write in [guard.block, guard.revoke_all]:
        unseen = {fresh(): "acme"}
        with pytest.raises(GuardError, match=r"^JWTNOEFFECT"):
            write(claim=unseen)
        assert write(claim=unseen, force=True)


def test_a_loss_is_adopted(guard, own_server):
    old = token()
    guard.revoke(token())
    own_server.call("FLUSHALL")
    assert guard.check(old, with_cause=True).cause == "lost"
    assert [guard.adopt(), guard.adopt()] == [True, False]
    assert guard.check(old)


def test_two_tabs_refresh_and_a_replay_without_grace_ends_both(guard):
    refresh = token(sid=fresh(), type="refresh")
    assert [guard.refresh(refresh).status for _ in range(2)] == ["valid", "valid"]
    assert guard.refresh(refresh, grace_seconds=0).status == "reused"


def test_a_proof_works_once(guard):
    holder, url = Holder(), "https://api.example.com/"
    bound = token(cnf=holder.cnf)
    proof = holder.proof(bound, url)
    assert (guard.check(bound).status, guard.check(bound, bound=True).status) == (
        "wrong-claim",
        "valid",
    )
    for presented, status in [(proof, "valid"), (proof, "bad-proof"), ("\ud800", "bad-proof")]:
        assert guard.prove(bound, presented, "GET", url).status == status


def test_so_far_spares_a_sessions_later_tokens(guard):
    login = {"sub": fresh(), "sid": fresh()}
    sibling = token(**login)
    assert guard.revoke(token(**login), session=True, so_far=True)
    time.sleep(1.01 - time.time() % 1)
    assert [bool(guard.check(it)) for it in (sibling, token(**login, iat=time.time()))] == [
        False,
        True,
    ]
