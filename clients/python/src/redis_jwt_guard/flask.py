"""Flask-JWT-Extended's `JWTManager`, with the module's verdict on every token that it accepts."""

import logging
import time
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Unpack

import flask_jwt_extended
from flask import Flask, Response, has_request_context, request
from flask.typing import ResponseReturnValue
from flask_jwt_extended import get_jwt, get_jwt_header, verify_jwt_in_request
from flask_jwt_extended.config import config
from flask_jwt_extended.exceptions import RevokedTokenError

from . import bearer, logins
from .arguments import SessionOptions
from .bearer import OUTAGE
from .errors import GuardError
from .guard import Guard

_log = logging.getLogger(__package__)

_TYPE_CLAIM = "type"

_Claims = dict[str, Any]
_Blocklist = Callable[[_Claims, _Claims], bool]
_ClaimsLoader = Callable[[Any], _Claims]
_IdentityLoader = Callable[[Any], Any]


class _Payload(_Claims):
    """Claims that know their token.

    The blocklist hook is given only the claims. Reading the token from the request again could find
    another one, such as a header's when a cookie's was accepted.
    """

    token: str


@dataclass
class _RequestState:
    """By subject, the claims that tie a request's new tokens to a login. The first source wins."""

    started: dict[str, _Claims] = field(default_factory=dict)
    accepted: dict[str, _Claims] = field(default_factory=dict)
    decoded: dict[str, _Claims] = field(default_factory=dict)
    spend: Callable[[str], bool] | None = None
    """While it is set, it decides on a token in place of a check."""
    unproven: str | None = None
    """The token that came under `DPoP`, until its proof is spent."""
    proven: str | None = None
    challenge: dict[str, str] = field(default_factory=dict)

    def claims_for(self, subject: str) -> _Claims:
        return ChainMap(self.started, self.accepted, self.decoded).get(subject, {})


class JWTManager(flask_jwt_extended.JWTManager):
    """Takes the place of the stock manager.

    A token that a request creates joins the login that it has started or, failing that, the login
    of its own token. So a stock refresh route hands `sid` and `tv` on, and what is made from a dead
    login is dead too.

    `origin` is the service's public one, such as `https://api.example.com`. It turns on DPoP.
    """

    def __init__(
        self,
        app: Flask | None = None,
        add_context_processor: bool = False,
        *,
        guard: Guard,
        origin: str | None = None,
    ) -> None:
        if not isinstance(guard, Guard):
            raise TypeError("JWTManager needs a Guard")
        self._origin = bearer.checked_origin(origin)
        super().__init__(app, add_context_processor)
        self._subject_for: _IdentityLoader = lambda identity: identity
        self.guard = guard
        self._own_blocklist: _Blocklist = lambda _header, _payload: False
        super().token_in_blocklist_loader(self._is_refused)
        self.additional_claims_loader(lambda _identity: {})

    def init_app(self, app: Flask, add_context_processor: bool = False) -> None:
        super().init_app(app, add_context_processor)
        app.register_error_handler(GuardError, _answer_outage)
        app.register_error_handler(logins.LoginRefused, _answer_refused_login)
        if self._origin:
            app.before_request(_present_as_bearer)
            app.after_request(_add_challenge)

    def user_identity_loader(self, callback: _IdentityLoader) -> _IdentityLoader:
        self._subject_for = callback
        return super().user_identity_loader(callback)

    def token_in_blocklist_loader(self, callback: _Blocklist) -> _Blocklist:
        """The application's own blocklist is asked besides the module, and not in its place."""
        self._own_blocklist = callback
        return callback

    def additional_claims_loader(self, callback: _ClaimsLoader) -> _ClaimsLoader:
        """The application's own claims come on top of `sub`, and under the login's."""

        def claims_for(identity: Any) -> _Claims:
            subject = str(self._subject_for(identity))
            # With `sub`, bans also reach a token on a server whose `subject-claim` was never set.
            named = {} if config.identity_claim_key == "sub" else {"sub": subject}
            return named | callback(identity) | _request_state().claims_for(subject)

        super().additional_claims_loader(claims_for)
        return callback

    def start_session(
        self, identity: Any, *, version: int, **options: Unpack[SessionOptions]
    ) -> None:
        """Starts a login, or refuses the request. Call it before you create the login's tokens.

        `version` is what `guard.get_version` gave before the password hash was read.
        """
        subject = self._subject_for(identity)
        # The device leaves the list once none of its tokens can be alive.
        access, refresh = config.access_expires, config.refresh_expires
        if isinstance(access, timedelta) and isinstance(refresh, timedelta):
            options.setdefault("idle_seconds", int((access + refresh).total_seconds()))
        claims = logins.start(self.guard, subject, version, request.user_agent.string, **options)
        _request_state().started[str(subject)] = claims

    def consume_refresh_token(self, *, grace_seconds: int | None = None) -> None:
        """Takes the place of `@jwt_required(refresh=True)` in a route that rotates the token."""
        # A check would refuse a spent token before its replay could end the session. To skip it and
        # spend afterwards would leave a refused token in `get_jwt`, for `after_request` to renew.
        state = _request_state()
        state.spend = lambda token: logins.spend(self.guard, token, grace_seconds)
        try:
            verify_jwt_in_request(refresh=True)
        finally:
            state.spend = None

    def end_session(self) -> None:
        """Ends the login of the request's token. Call it under `@jwt_required`."""
        if not logins.end(self.guard, _token_of(get_jwt()), config.identity_claim_key, _TYPE_CLAIM):
            raise RevokedTokenError(get_jwt_header(), get_jwt())

    def _is_valid(self, token: str) -> bool:
        state, kind = _request_state(), logins.own_kind(token, _TYPE_CLAIM)
        if token != state.unproven:
            # A proof works once, and a request may be verified twice.
            kind["bound"] = token == state.proven
            return logins.is_valid(self.guard.check(token, **kind))
        header, path = request.headers.get("DPoP", ""), request.root_path + request.path
        proof = bearer.proof_of(header, request.method, self._origin or "", path)
        verdict = self.guard.prove(token, *proof, with_cause=True, **kind)
        if verdict:
            state.unproven, state.proven = None, token
        else:
            state.challenge = bearer.refusal_of(verdict, "DPoP").headers
        return logins.is_valid(verdict)

    def _is_refused(self, header: _Claims, payload: _Claims) -> bool:
        state, token, asked_at = _request_state(), _token_of(payload), int(time.time())
        if not (state.spend(token) if state.spend else self._is_valid(token)):
            return True
        # Dated so, the new tokens fall under any cutoff that came too late to refuse this one.
        state.accepted.setdefault(_subject_of(payload), _login_of(payload) | {"iat": asked_at})
        return self._own_blocklist(header, payload)

    def _decode_jwt_from_config(self, encoded_token: str, *args: Any, **kwargs: Any) -> _Claims:
        """No public hook of the library is given the token's text."""
        payload = _Payload(super()._decode_jwt_from_config(encoded_token, *args, **kwargs))
        payload.token = encoded_token
        # The module may never be asked, as under `skip_revocation_check`. Without a version, only
        # its date tells a bump that a token is an old one.
        login = _login_of(payload)
        if logins.VERSION_CLAIM not in payload and "iat" in payload:
            login["iat"] = payload["iat"]
        _request_state().decoded.setdefault(_subject_of(payload), login)
        return payload


def _present_as_bearer() -> None:
    """The library reads one scheme only."""
    if token := bearer.token_in(request.headers.get("Authorization", ""), "DPoP"):
        _request_state().unproven = token
        request.environ["HTTP_AUTHORIZATION"] = f"{config.header_type} {token}"


def _add_challenge(response: Response) -> Response:
    response.headers.update(_request_state().challenge)
    return response


def _token_of(payload: _Claims) -> str:
    if not isinstance(payload, _Payload):
        raise RuntimeError("this request has no token that redis_jwt_guard's JWTManager decoded")
    return payload.token


def _request_state() -> _RequestState:
    # Not in `g`, which outlives the request if an application context was pushed before it.
    store = request.environ if has_request_context() else {}
    state: _RequestState = store.setdefault("redis_jwt_guard.state", _RequestState())
    return state


def _subject_of(payload: _Claims) -> str:
    return str(payload[config.identity_claim_key])


def _login_of(payload: _Claims) -> _Claims:
    # The version is copied and never read anew, so that a bump just now ends the new tokens too.
    names = (logins.SESSION_CLAIM, logins.VERSION_CLAIM)
    return {name: payload[name] for name in names if name in payload}


def _answer_outage(error: GuardError) -> ResponseReturnValue:
    if not error.is_outage:
        raise error
    _log.warning("%s", error)
    return {config.error_msg_key: OUTAGE.description}, OUTAGE.status, OUTAGE.headers


def _answer_refused_login(error: logins.LoginRefused) -> ResponseReturnValue:
    return {config.error_msg_key: error.description}, error.http_status
