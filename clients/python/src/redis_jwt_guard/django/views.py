"""Simple JWT's views with the module behind them. They keep the project's own serializers."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from django.core.exceptions import ImproperlyConfigured, ObjectDoesNotExist
from django.db import transaction
from rest_framework import serializers, status
from rest_framework.exceptions import NotAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework_simplejwt import views
from rest_framework_simplejwt.exceptions import InvalidToken, TokenError
from rest_framework_simplejwt.settings import api_settings
from rest_framework_simplejwt.tokens import RefreshToken

from .. import logins
from ..tokens import unverified_claims
from . import conf
from .authentication import JWTAuthentication, require_valid
from .errors import as_api_errors
from .login import give_session, start_session


class TokenObtainPairView(views.TokenObtainPairView):
    """Logs in, and starts a session whose tokens have `sid` and `tv`."""

    def post(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        serializer: Any = self.get_serializer(data=request.data)
        # A serializer may ask for the token twice, and that is still one login.
        get_token = cache(partial(start_session, request, get_token=serializer.get_token))
        serializer.get_token = get_token
        response = _validate(serializer)
        if not get_token.cache_info().currsize:
            raise ImproperlyConfigured("The login serializer must call self.get_token(user).")
        return response


class TokenRefreshView(views.TokenRefreshView):
    """Refreshes a valid token. Under `ROTATE_REFRESH_TOKENS` it also spends it."""

    def post(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        serializer = self.get_serializer(data=request.data)
        presented, session_starts = _watch_tokens(request, serializer)
        # The new tokens are signed before the module is asked. So a revocation either refuses the
        # old token, or is late enough to cover the new ones. A refusal or an outage also undoes
        # what Simple JWT's blacklist app wrote.
        with transaction.atomic():
            try:
                response = _validate(serializer)
            except InvalidToken:
                # That app refuses a replay by itself, which would leave the thief's session alive.
                if presented and _may_be_blacklisted(presented[0]):
                    _redeem(presented[0])
                raise
            if not presented:
                raise ImproperlyConfigured("The refresh serializer must call self.token_class().")
            _redeem(presented[0])
            for start in session_starts[:1]:
                start()
        return response


class TokenVerifyView(views.TokenVerifyView):
    """Accepts a token of any type, if both Simple JWT and the module do."""

    def post(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        serializer = self.get_serializer(data=request.data)
        response = _validate(serializer)
        require_valid(serializer.to_internal_value(request.data)["token"])
        return response


class LogoutSerializer(serializers.Serializer[Any]):
    refresh = serializers.CharField(write_only=True, required=False)


class LogoutView(views.TokenViewBase):
    """Ends the login of the body's `refresh` token, or else of the request's access token."""

    serializer_class = LogoutSerializer

    def post(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        serializer = self.get_serializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        token = serializer.validated_data.get("refresh") or _token_in_header(request)
        claims = api_settings.USER_ID_CLAIM, api_settings.TOKEN_TYPE_CLAIM
        with as_api_errors():
            if not logins.end(conf.guard(), token, *claims):
                raise InvalidToken
        return Response(status=status.HTTP_204_NO_CONTENT)


def _validate(serializer: serializers.BaseSerializer[Any]) -> Response:
    try:
        serializer.is_valid(raise_exception=True)
    except TokenError as error:
        raise InvalidToken(error.args[0]) from error
    except ObjectDoesNotExist as error:
        # Simple JWT lets this through for the refresh token of a deleted user.
        raise InvalidToken from error
    return Response(serializer.validated_data)


def _watch_tokens(
    request: Request, serializer: Any
) -> tuple[list[str], list[Callable[[], object]]]:
    """Collects the tokens that the serializer decodes, which need not come from the body."""
    presented: list[str] = []
    session_starts: list[Callable[[], object]] = []
    token_class = serializer.token_class

    def decode(token: str, *args: Any, **kwargs: Any) -> Any:
        presented.append(token)
        decoded = token_class(token, *args, **kwargs)
        session_starts.append(give_session(request, decoded))
        return decoded

    serializer.token_class = decode
    return presented, session_starts


def _may_be_blacklisted(token: str) -> bool:
    token_type = unverified_claims(token).get(api_settings.TOKEN_TYPE_CLAIM)
    return bool(api_settings.BLACKLIST_AFTER_ROTATION and token_type == RefreshToken.token_type)


@as_api_errors()
def _redeem(refresh_token: str) -> None:
    if not api_settings.ROTATE_REFRESH_TOKENS:
        require_valid(refresh_token)
    elif not logins.spend(conf.guard(), refresh_token, conf.grace_seconds()):
        raise InvalidToken


def _token_in_header(request: Request) -> str:
    reader = JWTAuthentication()
    token = reader.get_raw_token(reader.get_header(request) or b"")
    if token is None:
        raise NotAuthenticated
    return token.decode(errors="replace")
