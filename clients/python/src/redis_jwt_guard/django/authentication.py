"""The authentication class. It imports no view: REST framework loads it while defining its own."""

from typing import Any

from django.utils.encoding import force_str
from rest_framework import HTTP_HEADER_ENCODING
from rest_framework.request import Request
from rest_framework_simplejwt import authentication
from rest_framework_simplejwt.exceptions import InvalidToken
from rest_framework_simplejwt.settings import api_settings
from rest_framework_simplejwt.tokens import Token

from .. import bearer, logins
from ..replies import Refused
from . import conf
from .errors import as_api_errors

_CHALLENGE = "redis_jwt_guard.challenge"


class JWTAuthentication(authentication.JWTAuthentication):
    """Accepts a token only if both Simple JWT and the module do."""

    def authenticate(self, request: Request) -> tuple[Any, Token] | None:
        origin = conf.origin()
        text = bearer.token_in(request.headers.get("Authorization", ""), "DPoP")
        if origin is None or text is None:
            return super().authenticate(request)
        _challenge(request, Refused("malformed", "Simple JWT refuses it"))
        token = super().get_validated_token(text.encode())
        _require_proof(request, text, origin)
        return self.get_user(token), token

    def authenticate_header(self, request: Request) -> str:
        return str(request.META.get(_CHALLENGE) or super().authenticate_header(request))

    def get_validated_token(self, raw_token: bytes) -> Token:
        token = super().get_validated_token(raw_token)
        # A subclass that reads a cookie passes text.
        require_valid(force_str(raw_token, HTTP_HEADER_ENCODING))
        return token


@as_api_errors()
def require_valid(token: str) -> None:
    kind = logins.own_kind(token, api_settings.TOKEN_TYPE_CLAIM)
    if not logins.is_valid(conf.guard().check(token, **kind)):
        raise InvalidToken


@as_api_errors()
def _require_proof(request: Request, token: str, origin: str) -> None:
    header = request.headers.get("DPoP", "")
    proof = bearer.proof_of(header, request.method or "", origin, request.path)
    verdict = conf.guard().prove(token, *proof, with_cause=True)
    if verdict.status not in ("valid", "unavailable"):
        _challenge(request, verdict)
    if not logins.is_valid(verdict):
        raise InvalidToken


def _challenge(request: Request, verdict: Refused) -> None:
    request.META[_CHALLENGE] = bearer.refusal_of(verdict, "DPoP").headers["WWW-Authenticate"]
