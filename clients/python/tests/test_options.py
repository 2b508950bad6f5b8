import inspect
import json

import pytest
import redis
import redis.asyncio
from support import manual
from support.servers import HOST, PACKAGE, Server
from support.tokens import SECRET, fresh, token

from redis_jwt_guard import AsyncGuard, Guard, GuardError

TOKEN = token()


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("check", [TOKEN], {"scopes": "a"}),
        ("check", [TOKEN], {"scope": []}),
        ("check", [TOKEN], {"scope": ""}),
        ("check", [TOKEN], {"scope": "a b"}),
        ("check", [TOKEN], {"scope": iter(["a"])}),
        ("check", [TOKEN], {"claims": {"level": 7}}),
        ("check", [TOKEN], {"claims": ["use"]}),
        ("check", [TOKEN], {"any_of": {}}),
        ("check", [TOKEN], {"any_of": {"roles": "admin"}}),
        ("check", [TOKEN], {"any_of": {"roles": []}}),
        ("consume", [TOKEN], {"grace": 5}),
        ("revoke", [TOKEN], {"session": "phone"}),
        ("ban", [None], {}),
        ("ban", [True], {}),
        ("ban", ["alice"], {"seconds": "60"}),
        ("end_session", ["alice", ["phone", "REALM", "other"]], {}),
        ("start_session", ["alice", "phone"], {"idle": 60}),
        ("revoke_all", [], {"claim": {}}),
        ("revoke_all", [], {"claim": {"tenant": None}}),
        ("revoke_all", [], {"claim": {"tenant": "a", "plan": "b"}}),
    ],
)
def test_a_wrong_option_raises_and_sends_nothing(guards, server, method, arguments, options):
    server.call("CONFIG", "RESETSTAT")
    with pytest.raises(TypeError):
        getattr(guards.plain(server), method)(*arguments, **options)
    assert "cmdstat_jwt" not in server.call("INFO", "commandstats").lower()


def test_a_huge_argument_is_not_sent(guards, server):
    with pytest.raises(ValueError, match="max_token_bytes"):
        guards.plain(server).get_version("x" * 70_000)


def test_a_guard_refuses_the_other_kind_of_client(server):
    with pytest.raises(TypeError, match="AsyncGuard takes"):
        Guard(redis.asyncio.Redis(host=HOST, port=server.port))
    with pytest.raises(TypeError, match="Guard takes"):
        AsyncGuard(redis.Redis(host=HOST, port=server.port))
    with pytest.raises(TypeError, match="relm"):
        Guard.from_url(server.url, relm="shop")


def test_the_clients_encoding_does_not_change_a_subject(guards, server):
    user = f"Zoë {fresh()}"
    guard = guards.plain(server, encoding="latin-1", decode_responses=True)
    guard.ban(user)
    assert guard.check(token(sub=user)).status == "banned"
    assert guard.history(user)[0]["subject"] == user


def test_a_calls_realm_overrides_the_guards(guards, tmp_path):
    (tmp_path / "secret").write_text(SECRET)
    (tmp_path / "realms").write_text(json.dumps({"shop": {"secret-file": "secret"}}))
    with Server(f"jwt.realms-file {tmp_path}/realms") as server:
        guard, presented = guards.from_url(server.url, realm="shop"), token(sub="alice")
        guard.ban("alice")
        assert guard.check(presented).status == "banned"
        assert guard.check(presented, realm="default")
        guard.revoke_all(realm="*")
        assert guard.check(presented, realm="default").status == "revoked"
        with pytest.raises(GuardError, match="nowhere"):
            guard.check(presented, realm="nowhere")


def test_every_command_has_a_method_in_both_guards_and_a_row_in_the_manual(server):
    methods = dict(inspect.getmembers(AsyncGuard, inspect.iscoroutinefunction))
    for name in (name for name in methods if not name.startswith("_")):
        assert inspect.signature(getattr(Guard, name)) == inspect.signature(methods[name])
        assert f"`{name}(" in manual.README
    source = (PACKAGE / "src/redis_jwt_guard").glob("*.py")
    source = "".join(file.read_text() for file in source)
    commands = {
        name.upper() for name in server.call("COMMAND", "LIST", "FILTERBY", "MODULE", "jwt")
    }
    assert {name for name in commands if f'"{name}"' not in source} == {"JWT.RELOAD", "JWT.REBUILD"}


def test_the_manuals_first_example(server, capsys):
    presented = token(sub="alice", scope="orders:read")
    exec(manual.blocks("redis-jwt-guard", server.url)[0], {"token": presented})
    assert capsys.readouterr().out == "alice\n"
    assert server.call("JWT.CHECK", presented)[0] == "revoked"


@pytest.mark.parametrize(("kind", "library"), [(Guard, redis), (AsyncGuard, redis.asyncio)])
def test_a_pipeline_is_no_client(server, kind, library):
    with pytest.raises(TypeError, match="not a pipeline"):
        kind(library.Redis.from_url(server.url).pipeline())
