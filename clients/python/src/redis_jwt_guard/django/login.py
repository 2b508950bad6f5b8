"""Starts the session of a user who has proved who she is."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import router
from django.http import HttpRequest
from rest_framework_simplejwt.settings import api_settings
from rest_framework_simplejwt.tokens import RefreshToken, Token

from .. import logins
from ..arguments import SessionOptions
from . import conf
from .errors import as_api_errors


@as_api_errors()
def start_session(
    request: HttpRequest,
    user: Any,
    get_token: Callable[[Any], RefreshToken] = RefreshToken.for_user,
) -> RefreshToken:
    """Takes the place of `RefreshToken.for_user`. The token has `sid` and `tv`.

    It reloads `user`, so save your changes first.
    """
    guard, subject = conf.guard(), str(getattr(user, api_settings.USER_ID_FIELD))
    # Only the backend knows whom the credentials name, so the version cannot be read before the
    # password is checked. Reading the user again after it is as good: a change commits before its
    # bump, so either this version is the old one, or the user is the new one.
    version = guard.get_version(subject)
    if not _reloads_with_same_password(user):
        raise logins.LoginRefused("stale-version")
    token = get_token(user)
    token.payload |= _start(request, subject, version, token)
    # With `sub`, bans also reach the token on a server whose `subject-claim` was never set.
    token.payload.setdefault("sub", subject)
    return token


@as_api_errors()
def give_session(request: HttpRequest, token: RefreshToken) -> Callable[[], object]:
    """Puts a login from before the move into a session, which the returned function starts.

    The session is named after the token, so parallel tabs share it and a logout ends it for good.
    """
    subject = token.get(api_settings.USER_ID_CLAIM)
    session = token.get(api_settings.JTI_CLAIM)
    if logins.SESSION_CLAIM in token or subject is None or session is None:
        return lambda: None
    # Read before the token is checked, so a bump ends either that token or the new ones.
    version = conf.guard().get_version(subject)
    login = {logins.SESSION_CLAIM: session, logins.VERSION_CLAIM: version}
    token.payload = {"sub": str(subject), **token.payload, **login}
    return partial(_start, request, str(subject), version, token, session)


@as_api_errors()
def _start(
    request: HttpRequest, subject: str, version: int, token: Token, session: str | None = None
) -> dict[str, Any]:
    # The device leaves the list once none of its tokens can be alive.
    life = token["exp"] - token.get("iat", token.current_time.timestamp())
    life += api_settings.ACCESS_TOKEN_LIFETIME.total_seconds()
    options: SessionOptions = {"idle_seconds": int(life), **conf.session_options()}
    user_agent = request.headers.get("User-Agent", "")
    return logins.start(conf.guard(), subject, version, user_agent, session, **options)


def _reloads_with_same_password(user: Any) -> bool:
    checked_hash = user.password
    try:
        # A read replica could still have the old hash.
        user.refresh_from_db(using=router.db_for_write(type(user), instance=user))
    except ObjectDoesNotExist:
        return False
    return bool(user.password == checked_hash and api_settings.USER_AUTHENTICATION_RULE(user))
