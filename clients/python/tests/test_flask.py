import logging
import time
from contextlib import suppress

import flask
import flask_jwt_extended as stock
import pytest
from support import manual
from support.dpop import ORIGIN, assert_takes_dpop
from support.tokens import SECRET, bearer, claims_of, fresh, token

from redis_jwt_guard import AsyncGuard, commands
from redis_jwt_guard.flask import JWTManager


class Site:
    """A stock application, and the manual's lines."""

    def __init__(self, server, origin=None):
        self.app = app = flask.Flask(__name__)
        app.config.update(JWT_SECRET_KEY=SECRET, JWT_TOKEN_LOCATION=["headers", "cookies"])
        self.during_password_check = lambda: None
        names = vars(flask) | vars(stock) | {"app": app, "password_matches": self.password_matches}
        set_up, login, more = manual.blocks("Flask", server.url)
        assert len(manual.lines_in(set_up)) + login.count("jwt.") <= 5
        exec(set_up.replace("(app,", f"(app, origin={origin!r},") + login + more, names)
        self.jwt, self.guard = names["jwt"], names["jwt"].guard
        self.client = app.test_client()

        @app.get("/me")
        @app.get("/me/<_mail>")
        @stock.jwt_required()
        @stock.jwt_required()
        def me(_mail=None):
            return {"name": stock.get_jwt_identity()}

        @app.get("/by-cookie")
        @stock.jwt_required(locations=["cookies"])
        def by_cookie():
            return {"name": stock.get_jwt_identity()}

        @app.post("/stock-refresh")
        @stock.jwt_required(refresh=True)
        def stock_refresh():
            identity = flask.request.args.get("as", stock.get_jwt_identity())
            return {"access": stock.create_access_token(identity=identity)}

        @app.get("/unchecked")
        @stock.jwt_required(skip_revocation_check=True)
        def unchecked():
            return {}

    def password_matches(self, _name, password):
        self.during_password_check()
        return password == "right"

    def log_in(self, name):
        return self.client.post("/login", json={"name": name, "password": "right"})

    def post(self, path, token):
        return self.client.post(path, headers=bearer(token))

    def status_of(self, token):
        return self.client.get("/me", headers=bearer(token)).status_code

    def stock_pair(self, name):
        with self.app.app_context():
            return stock.create_access_token(name), stock.create_refresh_token(name)

    def renew_after_each_request(self):
        """The library's "implicit refreshing"."""

        @self.app.after_request
        def renew(response):
            with suppress(RuntimeError):
                response.headers["Renewed"] = stock.create_access_token(stock.get_jwt_identity())
            return response


def wait_for_the_next_second():
    time.sleep(1.01 - time.time() % 1)


@pytest.fixture
def site(server):
    return Site(server)


def test_a_logout_ends_one_devices_tokens(site):
    user = fresh()
    site.guard.set_version(user, 3)
    phone, laptop = site.log_in(user).json, site.log_in(user).json
    access, refresh = claims_of(phone["access"]), claims_of(phone["refresh"])
    assert (access["tv"], access["sid"]) == (3, refresh["sid"])
    assert site.guard.sessions(user)[1].info.startswith("Werkzeug")

    assert site.post("/logout", phone["access"]).status_code == 204
    assert site.status_of(phone["access"]) == 401
    assert site.post("/stock-refresh", phone["refresh"]).status_code == 401
    assert site.status_of(laptop["access"]) == 200
    assert len(site.guard.sessions(user)) == 1


def test_a_banned_users_cookie_does_not_pass_on_anothers_header(site):
    banned, other = fresh(), fresh()
    site.client.set_cookie("access_token_cookie", site.log_in(banned).json["access"])
    header = bearer(site.log_in(other).json["access"])
    assert site.client.get("/by-cookie", headers=header).json == {"name": banned}
    site.guard.ban(banned)
    assert site.client.get("/by-cookie", headers=header).status_code == 401
    assert site.client.get("/me", headers=header).json == {"name": other}


def test_a_stock_refresh_route_keeps_the_login(site):
    user = fresh()
    pair = site.log_in(user).json
    refreshed = site.post("/stock-refresh", pair["refresh"]).json["access"]
    foreign = site.post(f"/stock-refresh?as={fresh()}", pair["refresh"]).json["access"]
    assert site.status_of(refreshed) == 200
    site.post("/logout", pair["refresh"])
    assert site.status_of(refreshed) == 401
    assert "sid" not in claims_of(foreign)


def test_a_login_does_not_leak_into_the_next_request(site):
    user = fresh()
    with site.app.app_context():
        site.log_in(user)
        with site.app.test_request_context():
            assert "sid" not in claims_of(stock.create_access_token(user))


def test_a_bumped_token_cannot_be_refreshed(site):
    user = fresh()
    pair = site.log_in(user).json
    site.guard.bump_version(user)
    for path in ["/stock-refresh", "/refresh"]:
        assert site.post(path, pair["refresh"]).status_code == 401
    assert site.status_of(site.log_in(user).json["access"]) == 200


def test_a_refused_refresh_token_is_not_renewed_after_the_request(site, server):
    site.renew_after_each_request()
    pair = site.log_in(fresh()).json
    renewed = site.client.get("/me", headers=bearer(pair["access"])).headers["Renewed"]
    assert site.status_of(renewed) == 200
    site.post("/logout", renewed)
    response = site.post("/refresh", pair["refresh"])
    assert (response.status_code, response.headers.get("Renewed")) == (401, None)
    with server.distrusting():
        response = site.post("/refresh", pair["refresh"])
    assert (response.status_code, response.headers.get("Renewed")) == (503, None)


def test_the_renewal_of_an_unchecked_token_ends_with_it(site):
    site.renew_after_each_request()
    for access in [site.log_in(fresh()).json["access"], token(type="access")]:
        renewed = site.client.get("/unchecked", headers=bearer(access)).headers["Renewed"]
        assert site.status_of(renewed) == 200
        site.post("/logout", access)
        wait_for_the_next_second()
        renewed = site.client.get("/unchecked", headers=bearer(access)).headers["Renewed"]
        assert site.status_of(renewed) == 401


def test_a_stock_tokens_refresh_loses_to_a_bump_after_its_check(site):
    @site.app.post("/overtaken")
    @stock.jwt_required(refresh=True)
    def overtaken():
        site.guard.bump_version(stock.get_jwt_identity())
        wait_for_the_next_second()
        return {"access": stock.create_access_token(stock.get_jwt_identity())}

    _, refresh = site.stock_pair(fresh())
    assert site.status_of(site.post("/overtaken", refresh).json["access"]) == 401


def test_a_ban_reaches_an_identity_in_another_claim(site):
    site.app.config["JWT_IDENTITY_CLAIM"] = "identity"
    user = fresh()
    access, _ = site.stock_pair(user)
    assert site.status_of(access) == 200
    site.guard.ban(user)
    assert site.status_of(access) == 401

    site.jwt.additional_claims_loader(lambda _identity: {"sub": "own"})
    assert claims_of(site.stock_pair(user)[0])["sub"] == "own"


def test_a_logout_that_cannot_reach_the_other_tokens_is_no_success(site, caplog):
    site.app.config["JWT_IDENTITY_CLAIM"] = "identity"
    access = token(sub=None, identity=fresh(), type="access")
    assert site.post("/logout", access).status_code == 500
    assert "subject-claim identity" in caplog.text
    assert site.status_of(access) == 401


def test_a_login_loses_to_a_password_change(site):
    user = fresh()
    site.during_password_check = lambda: site.guard.bump_version(user)
    assert site.log_in(user).status_code == 401


def test_a_banned_user_cannot_log_in(site):
    user = fresh()
    site.guard.ban(user)
    response = site.log_in(user)
    assert (response.status_code, response.json) == (403, {"msg": "This account is banned"})


def test_two_tabs_refresh_at_once(site):
    refresh = site.log_in(fresh()).json["refresh"]
    tabs = [site.post("/refresh", refresh).json for _ in range(2)]
    assert [site.status_of(tab["access"]) for tab in tabs] == [200, 200]


def test_a_bound_token_needs_a_fresh_proof(server):
    site = Site(server, ORIGIN)
    assert_takes_dpop(lambda path, headers: site.client.get(path, headers=headers), type="access")


def test_the_identity_loader_names_the_login(site):
    user = fresh()
    site.jwt.user_identity_loader(lambda account: account["id"])
    with site.app.test_request_context():
        site.jwt.start_session({"id": user}, version=0)
        claims = claims_of(stock.create_access_token({"id": user}))
    assert [claims["sid"]] == [listed.session for listed in site.guard.sessions(user)]


def test_a_replayed_refresh_token_ends_its_session(site, monkeypatch):
    monkeypatch.setattr(commands, "_REFRESH_GRACE_SECONDS", 0)
    user = fresh()
    first, other = site.log_in(user).json, site.log_in(user).json
    assert site.post("/refresh", first["access"]).status_code == 422
    second = site.post("/refresh", first["refresh"]).json
    assert site.status_of(second["access"]) == 200
    assert site.post("/refresh", first["refresh"]).status_code == 401
    assert [site.status_of(second["access"]), site.status_of(other["access"])] == [401, 200]


def test_a_logout_with_a_stock_token_ends_the_refresh_token_too(site):
    access, refresh = site.stock_pair(fresh())
    assert site.status_of(access) == 200
    assert site.post("/logout", access).status_code == 204
    assert site.post("/stock-refresh", refresh).status_code == 401


def test_the_applications_own_blocklist_adds_to_the_modules(site):
    listed, banned = fresh(), fresh()
    pairs = [site.log_in(user).json for user in (listed, banned, fresh())]
    site.jwt.token_in_blocklist_loader(lambda _header, payload: payload["sub"] == listed)
    site.guard.ban(banned)
    assert [site.status_of(pair["access"]) for pair in pairs] == [401, 401, 200]
    assert site.post("/refresh", pairs[0]["refresh"]).status_code == 401
    assert site.client.get("/unchecked", headers=bearer(pairs[1]["access"])).status_code == 200


def test_an_outage_gets_503_everywhere(site, server):
    pair = site.log_in(fresh()).json
    with server.distrusting():
        for response in [
            site.client.get("/me", headers=bearer(pair["access"])),
            site.post("/refresh", pair["refresh"]),
            site.post("/logout", pair["access"]),
            site.log_in(fresh()),
        ]:
            assert (response.status_code, response.headers["Retry-After"]) == (503, "1")


def test_a_fault_gets_500(site, server):
    user = fresh()
    server.call("SET", f"jwt-subject:{user}", "text")
    assert site.status_of(token(sub=user)) == 500


def test_a_server_with_another_secret_is_named_in_the_log(site, caplog):
    site.app.config["JWT_SECRET_KEY"] = fresh() * 4
    assert site.status_of(site.stock_pair(fresh())[0]) == 401
    assert (caplog.records[-1].levelno, caplog.records[-1].args[0]) == (
        logging.WARNING,
        "bad-signature",
    )


def test_an_async_guard_is_refused(server):
    with pytest.raises(TypeError, match="needs a Guard"):
        JWTManager(guard=AsyncGuard.from_url(server.url))
