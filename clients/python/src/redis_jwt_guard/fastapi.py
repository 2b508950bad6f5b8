"""A FastAPI dependency that lets the module decide on a request's token."""

import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from fastapi import HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.openapi.models import HTTPBearer
from fastapi.requests import HTTPConnection
from fastapi.security import SecurityScopes
from fastapi.security.base import SecurityBase

from . import bearer
from .arguments import Demands, absent_claims_of, demand_words, scopes_of
from .bearer import OUTAGE, Refusal
from .errors import GuardError
from .guard import AsyncGuard
from .replies import Refused, Verdict

_log = logging.getLogger(__package__)

_PROVEN = "redis_jwt_guard.proven"

RESPONSES: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token is missing or invalid"},
    403: {"description": "The token lacks the rights for this request"},
    503: {"description": OUTAGE.description},
}
"""For the `responses` of an app, a router or a route, so that OpenAPI lists the refusals."""


async def _answer_outage(request: Request, error: GuardError) -> Response:
    return await http_exception_handler(request, _as_outage(error))


EXCEPTION_HANDLERS: dict[Any, Any] = {GuardError: _answer_outage}
"""For an app's `exception_handlers`, so that a route without a token, such as login, gets 503."""


@dataclass(frozen=True, slots=True)
class Authentication:
    """What a handler gets for an accepted request."""

    claims: dict[str, Any]
    token: str = field(repr=False)


class RequireToken(SecurityBase):
    """A dependency that takes the options of `check`. `Security` adds a route's own scopes.

    `on_refusal` gets the verdict that the caller does not, and may raise an answer of its own.
    `origin` is the service's public one, such as `https://api.example.com`. It turns on DPoP.
    """

    def __init__(
        self,
        guard: AsyncGuard,
        *,
        origin: str | None = None,
        on_refusal: Callable[[Refused, HTTPConnection], object] | None = None,
        with_cause: bool = False,
        realm: str | None = None,
        **demands: Unpack[Demands],
    ) -> None:
        if not isinstance(guard, AsyncGuard):
            raise TypeError("RequireToken needs an AsyncGuard")
        # A wrong option stops the application's start, and not its first request.
        demand_words(demands)
        self.model = HTTPBearer(bearerFormat="JWT")
        self.scheme_name = "BearerToken"
        self._guard = guard
        self._origin = bearer.checked_origin(origin)
        self._on_refusal = on_refusal
        self._with_cause = with_cause
        self._realm = realm
        self._demands = demands

    async def __call__(
        self, request: HTTPConnection, route: SecurityScopes
    ) -> AsyncIterator[Authentication]:
        authorization = request.headers.get("Authorization", "")
        is_proven = self._origin and bearer.token_in(authorization, "DPoP")
        scheme: bearer.Scheme = "DPoP" if is_proven else "Bearer"
        token = bearer.token_in(authorization, scheme)
        if token is None:
            raise _exception(bearer.no_token(takes_dpop=bool(self._origin)))
        scopes = list(dict.fromkeys([*scopes_of(self._demands), *route.scopes]))
        demands: Demands = {**self._demands, "scope": scopes or None}
        verdict = await self._decide(token, request if is_proven else None, demands)
        if not verdict:
            level = logging.WARNING if verdict.status == "unavailable" else logging.INFO
            _log.log(level, "refused a token: %s: %s", verdict.status, verdict.detail)
            if self._on_refusal:
                as_asked = verdict if self._with_cause else replace(verdict, cause=None)
                self._on_refusal(as_asked, request)
            raise _exception(bearer.refusal_of(verdict, scheme, scopes))
        try:
            yield Authentication(verdict.claims, token)
        except GuardError as error:
            # The handler's own command, such as a logout's `revoke`, has failed.
            raise _as_outage(error) from error

    async def _decide(self, token: str, proven: HTTPConnection | None, demands: Demands) -> Verdict:
        if proven is None:
            # RFC 9449 section 7.2: `bound` is for mutual TLS, and lets no DPoP-bound token in.
            if demands.get("bound"):
                demands["no_claim"] = [*absent_claims_of(demands), "/cnf/jkt"]
            return await self._guard.check(token, with_cause=True, realm=self._realm, **demands)
        header, method = ",".join(proven.headers.getlist("DPoP")), proven.scope.get("method", "GET")
        proof = bearer.proof_of(header, method, self._origin or "", proven.scope["path"])
        # A proof works once, and a route may depend on several of these.
        if proven.scope.get(_PROVEN) == proof:
            demands["bound"] = True
            return await self._guard.check(token, with_cause=True, realm=self._realm, **demands)
        verdict = await self._guard.prove(
            token, *proof, with_cause=True, realm=self._realm, **demands
        )
        if verdict:
            proven.scope[_PROVEN] = proof
        return verdict


def _as_outage(error: GuardError) -> HTTPException:
    if not error.is_outage:
        raise error
    _log.warning("%s", error)
    return _exception(OUTAGE)


def _exception(refusal: Refusal) -> HTTPException:
    return HTTPException(refusal.status, refusal.description, dict(refusal.headers))
