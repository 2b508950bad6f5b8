"""Tells drf-spectacular that the authentication class takes what Simple JWT's does."""

from drf_spectacular.contrib.rest_framework_simplejwt import SimpleJWTScheme


class Scheme(SimpleJWTScheme):  # type: ignore[no-untyped-call]
    target_class = "redis_jwt_guard.django.authentication.JWTAuthentication"
    match_subclasses = True
