"""Ends a user's tokens when her password changes, or she is deactivated or deleted."""

from functools import partial
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import get_hasher, identify_hasher
from django.db import transaction
from django.db.models.signals import post_save, pre_delete, pre_save
from rest_framework_simplejwt.settings import api_settings

from . import conf

_Fields = frozenset[str] | None


def watch() -> None:
    # A proxy or a child of the user model sends signals under its own name.
    for model in apps.get_models():
        if issubclass(model, get_user_model()):
            pre_save.connect(_before_save, model)
            post_save.connect(_after_save, model)
            pre_delete.connect(_before_delete, model)


def _before_save(instance: Any, raw: bool, using: str, update_fields: _Fields, **_: Any) -> None:
    instance._redis_jwt_ended = None
    if raw or instance.pk is None or not _saves(update_fields, "password", "is_active"):
        return
    stored = get_user_model()._base_manager.using(using).filter(pk=instance.pk).first()
    if stored is None:
        return
    is_deactivated = _saves(update_fields, "is_active") and stored.is_active > instance.is_active
    if is_deactivated or _has_new_password(stored, instance, update_fields):
        instance._redis_jwt_ended = _reachable_subject(stored)


def _after_save(instance: Any, using: str, **_: Any) -> None:
    if instance._redis_jwt_ended is not None:
        _bump_on_commit(instance._redis_jwt_ended, using)


def _before_delete(instance: Any, using: str, **_: Any) -> None:
    _bump_on_commit(_reachable_subject(instance), using)


def _reachable_subject(user: Any) -> str:
    """An outage raises here, and stops a change that would leave the old tokens alive."""
    subject = str(getattr(user, api_settings.USER_ID_FIELD))
    conf.guard().get_version(subject)
    return subject


def _bump_on_commit(subject: str, database: str) -> None:
    # Before the commit, a login could still get the new version with the old password.
    bump = partial(conf.guard().bump_version, subject, reason="the account changed")
    transaction.on_commit(bump, database)


def _saves(update_fields: _Fields, *names: str) -> bool:
    return update_fields is None or not update_fields.isdisjoint(names)


def _has_new_password(stored: Any, user: Any, update_fields: _Fields) -> bool:
    if not _saves(update_fields, "password") or stored.password == user.password:
        return False
    # Django's own `password_changed` goes by this member, which only `set_password` leaves set.
    if user._password is not None or update_fields != frozenset(["password"]):
        return True
    return not (user.has_usable_password() and _is_outdated(stored.password))


def _is_outdated(password_hash: str) -> bool:
    """Whether a login would store the same password anew."""
    try:
        hasher, preferred = identify_hasher(password_hash), get_hasher()
    except ValueError:
        return False
    return hasher.algorithm != preferred.algorithm or preferred.must_update(password_hash)
