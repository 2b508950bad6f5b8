"""System checks for set-ups in which a revoked token would still work."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.conf import settings
from django.core import checks
from django.urls import URLResolver, get_resolver
from jwt import PyJWTError
from rest_framework_simplejwt.settings import api_settings

from ..errors import GuardError
from . import conf

_PROBE = "redis-jwt-probe"


def register() -> None:
    checks.register(_check_views, checks.Tags.urls)
    checks.register(_check_server, checks.Tags.security)


def _check_views(**_: Any) -> list[checks.CheckMessage]:
    from rest_framework_simplejwt import authentication as stock_classes
    from rest_framework_simplejwt import views as stock_views

    from . import authentication, views

    own_views = (
        views.TokenObtainPairView,
        views.TokenRefreshView,
        views.TokenVerifyView,
        views.LogoutView,
    )
    problems: list[checks.CheckMessage] = []
    patterns = get_resolver().url_patterns if getattr(settings, "ROOT_URLCONF", None) else []
    for route, view in _views_in(patterns):
        kind = getattr(view, "cls", object)
        if issubclass(kind, stock_views.TokenViewBase) and not issubclass(kind, own_views):
            problem = f"{route} is Simple JWT's own {kind.__name__}, which does not ask Redis."
            hint = 'Remove it, and include "redis_jwt_guard.django.urls".'
            problems.append(checks.Error(problem, hint, id="redis_jwt_guard.E001"))
        usual = getattr(kind, "authentication_classes", ())
        for used in getattr(view, "initkwargs", {}).get("authentication_classes", usual):
            if _is_a(used, stock_classes.JWTAuthentication) and not _is_a(
                used, authentication.JWTAuthentication
            ):
                problem = f"{route} uses {used.__name__} of Simple JWT, which does not ask Redis."
                hint = "Use redis_jwt_guard.django.authentication.JWTAuthentication."
                problems.append(checks.Error(problem, hint, id="redis_jwt_guard.E002"))
    return problems


def _is_a(candidate: object, base: type) -> bool:
    return isinstance(candidate, type) and issubclass(candidate, base)


def _views_in(patterns: Iterable[Any], prefix: str = "/") -> Iterator[tuple[str, Any]]:
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from _views_in(entry.url_patterns, f"{prefix}{entry.pattern}")
        else:
            yield f"{prefix}{entry.pattern}", entry.callback


def _check_server(**_: Any) -> list[checks.CheckMessage]:
    """Asks how the server would read a token of Simple JWT's."""
    from rest_framework_simplejwt.tokens import AccessToken

    claim, probe = api_settings.USER_ID_CLAIM, AccessToken()
    probe[claim] = _PROBE
    # Expired, since it passes through Redis's slow log and MONITOR.
    probe["exp"] = probe["iat"] = 1
    try:
        text = str(probe)
    except (PyJWTError, TypeError, ValueError):
        # This project only verifies, and has no key to sign with.
        return []
    try:
        explanation = conf.guard().explain(text)
    except GuardError as error:
        # A build or a migration may well run without Redis.
        problem = f"Redis's settings could not be checked: {error}"
        return [checks.Warning(problem, id="redis_jwt_guard.W001")]
    if explanation.signature != "verified":
        problem = f"Redis cannot verify this project's tokens: {explanation.detail}"
        return [checks.Error(problem, id="redis_jwt_guard.E003")]
    if _PROBE not in explanation.key_names.get("subject", ""):
        problem = "A ban or a new password would miss tokens: Redis reads no subject in them."
        hint = f'Put "jwt.subject-claim {claim}" into redis.conf.'
        return [checks.Error(problem, hint, id="redis_jwt_guard.E004")]
    return []
