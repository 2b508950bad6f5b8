"""The settings that a Django project gives this package."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from ..arguments import SessionOptions
from ..bearer import checked_origin
from ..guard import Guard


def guard() -> Guard:
    configured = getattr(settings, "REDIS_JWT_GUARD", None)
    if not isinstance(configured, Guard):
        raise ImproperlyConfigured("The setting REDIS_JWT_GUARD must be a redis_jwt_guard.Guard.")
    return configured


def session_options() -> SessionOptions:
    return getattr(settings, "REDIS_JWT_SESSION", SessionOptions())


def origin() -> str | None:
    return checked_origin(getattr(settings, "REDIS_JWT_ORIGIN", None))


def grace_seconds() -> int | None:
    return getattr(settings, "REDIS_JWT_GRACE_SECONDS", None)
