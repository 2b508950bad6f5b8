"""Takes over what Simple JWT's blacklist app has ended. It is safe to repeat."""

from typing import Any

from django.apps import apps
from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone
from rest_framework_simplejwt.settings import api_settings
from rest_framework_simplejwt.state import token_backend

from ....errors import GuardError
from ....tokens import unverified_claims
from ... import conf

_BLACKLIST_APP = "rest_framework_simplejwt.token_blacklist"


class Command(BaseCommand):
    help = "Revokes in Redis each live token of Simple JWT's blacklist app."

    def handle(self, *_args: Any, **_options: Any) -> None:
        if not apps.is_installed(_BLACKLIST_APP):
            raise CommandError(f"Keep {_BLACKLIST_APP} in INSTALLED_APPS until this has run.")
        listed = apps.get_model("token_blacklist.OutstandingToken").objects.filter(
            blacklistedtoken__isnull=False,
            expires_at__gt=timezone.now() - token_backend.get_leeway(),
        )
        total = new = 0
        for entry in listed.iterator():
            try:
                new += _revoke(entry)
            except GuardError as error:
                raise CommandError(f"{error} (after {total} tokens: run this again)") from error
            total += 1
        self.stdout.write(f"{total} blacklisted tokens are revoked, {new} of them by this run.")


def _revoke(entry: Any) -> bool:
    # The row's user may have been deleted, so the subject comes from the token.
    subject = unverified_claims(entry.token).get(api_settings.USER_ID_CLAIM, entry.jti)
    revoke_id = conf.guard().revoke_id
    try:
        return revoke_id(subject, entry.jti, exp=int(entry.expires_at.timestamp()))
    except GuardError as error:
        if error.code != "JWTLIFETIME":
            raise
    # It outlives `max-ttl`, which is as long as an entry without `exp` is kept.
    return revoke_id(subject, entry.jti)
