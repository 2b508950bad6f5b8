import logging
import time
from typing import Annotated

import pytest
from fastapi import Depends, FastAPI, HTTPException, Security, WebSocket
from fastapi.testclient import TestClient
from starlette.testclient import WebSocketDenialResponse
from support import manual
from support.dpop import ORIGIN, assert_takes_dpop
from support.tokens import bearer, fresh, token

from redis_jwt_guard import Guard, GuardError
from redis_jwt_guard.fastapi import EXCEPTION_HANDLERS, RESPONSES, Authentication, RequireToken

CHALLENGE = 'Bearer realm="api"'


def access(**claims):
    return token(**{"token_use": "access", "scope": "orders:read"} | claims)


@pytest.fixture
def api(server):
    """The manual's application."""
    names = {"app": FastAPI(responses=RESPONSES), "Annotated": Annotated, "Security": Security}
    set_up, route = manual.blocks("FastAPI", server.url)
    assert len(manual.lines_in(set_up)) + 1 <= 5
    exec(set_up + route, names)
    with TestClient(names["app"]) as api:
        api.guard, api.signed_in = names["guard"], names["signed_in"]
        yield api
        api.portal.call(api.guard.client.aclose)


def refusal(response):
    return response.status_code, response.headers["WWW-Authenticate"]


def test_a_bound_token_needs_a_fresh_proof(api):
    signed_in = RequireToken(api.guard, origin=ORIGIN, bound=True)
    twice = [Depends(signed_in), Security(signed_in, scopes=["read"])]
    api.app.get("/me/{mail}", dependencies=twice)(lambda: {})
    assert_takes_dpop(lambda path, headers: api.get(path, headers=headers), scope="read")


def test_a_login_in_an_outage_gets_503(api, server):
    app = FastAPI(exception_handlers=EXCEPTION_HANDLERS)

    @app.post("/login")
    def login(realm: str = "default"):
        return Guard.from_url(server.url).get_version(fresh(), realm=realm)

    with server.distrusting():
        response = TestClient(app).post("/login")
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    with pytest.raises(GuardError, match="nowhere"):
        TestClient(app).post("/login?realm=nowhere")


def test_a_token_works_until_its_user_is_banned(api, server):
    user = fresh()
    for scheme in ["Bearer ", "bearer  "]:
        headers = {"Authorization": scheme + access(sub=user)}
        assert api.get("/orders", headers=headers).json() == {"user": user}
    server.call("JWT.BAN", user)
    assert api.get("/orders", headers=headers).status_code == 401


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Basic YTpi"}, bearer("")])
def test_no_token_gets_no_error_code(api, headers):
    assert refusal(api.get("/orders", headers=headers)) == (401, CHALLENGE)


@pytest.mark.parametrize(
    ("claims", "description", "status"),
    [
        ({"token_use": "refresh"}, "The token is invalid", "wrong-claim"),
        ({"secret": fresh() * 4}, "The token is invalid", "bad-signature"),
        ({"exp": time.time() - 1}, "The token expired", "expired"),
    ],
)
def test_a_bad_token_gets_401_and_the_log_gets_why(api, caplog, claims, description, status):
    with caplog.at_level(logging.INFO, "redis_jwt_guard"):
        response = api.get("/orders", headers=bearer(access(**claims)))
    challenge = f'{CHALLENGE}, error="invalid_token", error_description="{description}"'
    assert (*refusal(response), response.json()) == (401, challenge, {"detail": description})
    assert status in caplog.text


def test_the_dependencys_and_the_routes_scopes_add_up(api):
    staff = RequireToken(api.guard, scope="staff", any_of={"roles": ["admin"]})
    api.app.get("/report", dependencies=[Security(staff, scopes=["report"])])(lambda: "ok")
    for scope, role, status in [
        ("staff report", "admin", 200),
        ("staff", "admin", 403),
        ("report", "admin", 403),
        ("staff report", "guest", 403),
    ]:
        response = api.get("/report", headers=bearer(token(scope=scope, roles=[role])))
        assert response.status_code == status
    assert 'error="insufficient_scope"' in refusal(response)[1]
    assert refusal(response)[1].endswith(', scope="staff report"')


def test_a_scope_that_fits_no_header_is_left_out(api):
    api.app.get("/odd", dependencies=[Security(api.signed_in, scopes=['a"ü'])])(lambda: "ok")
    status, challenge = refusal(api.get("/odd", headers=bearer(access())))
    assert (status, "scope=" in challenge) == (403, False)


def test_an_outage_gets_503(api, server):
    with server.distrusting():
        response = api.get("/orders", headers=bearer(access()))
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")


def test_an_outage_in_the_handler_gets_503_and_a_fault_is_raised(api, server):
    @api.app.post("/ban")
    async def ban(jwt: Annotated[Authentication, Depends(api.signed_in)], realm: str):
        with server.distrusting():
            await api.guard.is_banned(jwt.claims["sub"], realm=realm)

    assert api.post("/ban?realm=default", headers=bearer(access())).status_code == 503
    with pytest.raises(GuardError, match="nowhere"):
        api.post("/ban?realm=nowhere", headers=bearer(access()))


def test_on_refusal_can_answer_with_the_cause(api, server):
    def tell(verdict, request):
        raise HTTPException(401, f"{verdict.cause} at {request.url.path}")

    signed_in = RequireToken(api.guard, with_cause=True, on_refusal=tell)
    api.app.get("/me", dependencies=[Depends(signed_in)])(lambda: "ok")
    presented = token()
    server.call("JWT.REVOKE", presented)
    assert api.get("/me", headers=bearer(presented)).json() == {"detail": "token at /me"}


def test_a_websocket_needs_a_token_too(api):
    @api.app.websocket("/feed", dependencies=[Depends(api.signed_in)])
    async def feed(socket: WebSocket):
        await socket.accept()
        await socket.send_text("hello")

    with api.websocket_connect("/feed", headers=bearer(access())) as socket:
        assert socket.receive_text() == "hello"
    with pytest.raises(WebSocketDenialResponse), api.websocket_connect("/feed"):
        pass


def test_openapi_has_the_scheme_the_scopes_and_the_refusals(api):
    schema = api.get("/openapi.json").json()
    scheme = {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}
    assert schema["components"]["securitySchemes"] == {"BearerToken": scheme}
    route = schema["paths"]["/orders"]["get"]
    assert route["security"] == [{"BearerToken": ["orders:read"]}]
    assert (set(route["responses"]), route.get("parameters")) == (
        {"200", "401", "403", "503"},
        None,
    )


def test_a_wrong_set_up_fails_at_once(api, server):
    with pytest.raises(TypeError, match="scopes"):
        RequireToken(api.guard, scopes=["orders:read"])
    with pytest.raises(TypeError, match="AsyncGuard"):
        RequireToken(Guard.from_url(server.url))
