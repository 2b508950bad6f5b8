"""Login, refresh and logout for an application that signs its own tokens, in any framework."""

import logging
import secrets
from typing import Any, TypeGuard, Unpack

from .arguments import Demands, Id, SessionOptions
from .errors import GuardError
from .guard import Guard
from .replies import Accepted, Verdict
from .tokens import unverified_claims

_log = logging.getLogger(__package__)

SESSION_CLAIM = "sid"
VERSION_CLAIM = "tv"

# The framework has verified the token too, so any other refusal points to the server's settings.
_ORDINARY_REFUSALS = {"expired", "banned", "stale-version", "revoked"}

_LOGIN_REFUSALS = {
    "banned": (403, "This account is banned"),
    "too-many-sessions": (403, "This account is signed in on too many devices"),
}

# Even at four bytes a character, this is within the 1 KB of a session's `info`.
_USER_AGENT_LENGTH = 200


class LoginRefused(Exception):
    def __init__(self, status: str) -> None:
        super().__init__(status)
        self.http_status, self.description = _LOGIN_REFUSALS.get(
            status, (401, "The account changed during the login")
        )


def start(
    guard: Guard,
    subject: Id,
    version: int,
    user_agent: str,
    session: str | None = None,
    **options: Unpack[SessionOptions],
) -> dict[str, Any]:
    """Starts a session. Returns the claims that all of its tokens must carry."""
    session = session or secrets.token_urlsafe(16)
    options.setdefault("info", user_agent[:_USER_AGENT_LENGTH] or None)
    login = guard.start_session(subject, session, version=version, **options)
    if not login:
        raise LoginRefused(login.status)
    return {SESSION_CLAIM: session, VERSION_CLAIM: login.version}


def own_kind(token: str, type_claim: str | None) -> Demands:
    """Lets the token through whatever its kind, on which the framework has decided."""
    kind = unverified_claims(token).get(type_claim or "")
    return {"claims": {type_claim: kind}} if type_claim and isinstance(kind, str) else {}


def is_valid(verdict: Verdict) -> TypeGuard[Accepted]:
    """Logs a refusal, and raises an outage: that must not tell a client to drop its tokens."""
    if verdict:
        return True
    if verdict.status == "unavailable":
        raise GuardError(*verdict.detail.split(" ", 1))
    level = logging.INFO if verdict.status in _ORDINARY_REFUSALS else logging.WARNING
    _log.log(level, "refused a token: %s: %s", verdict.status, verdict.detail)
    return False


def spend(guard: Guard, refresh_token: str, grace_seconds: int | None) -> bool:
    """A replay after the grace ends its session or, without one, its subject's tokens."""
    verdict = guard.refresh(
        refresh_token,
        grace_seconds=grace_seconds,
        on_reuse="session" if _has_session(refresh_token) else "subject",
    )
    return is_valid(verdict)


def end(guard: Guard, token: str, subject_claim: str, type_claim: str | None) -> bool:
    """Ends the login that the token belongs to. Returns False if the token is refused."""
    if _has_session(token):
        try:
            guard.revoke(token, session=True)
        except GuardError as error:
            if error.code != "JWTINVALID":
                raise
            return False
        return True
    # Nothing but the subject ties this token to the others of its login. A dead one ends nothing,
    # or whoever finds it could keep logging the user out.
    kind = own_kind(token, type_claim)
    verdict = guard.check(token, **kind)
    if not is_valid(verdict):
        return False
    try:
        guard.bump_version(verdict.claims[subject_claim])
    except GuardError as error:
        if error.code != "JWTNOEFFECT":
            raise
    has_survived = bool(guard.check(token, **kind))
    guard.revoke(token)
    if has_survived:
        raise RuntimeError(
            "The logout ended this token alone, because a bump does not reach it. Is the server's "
            f"subject-claim {subject_claim}, and does its clock agree with the issuer's?"
        )
    return True


def _has_session(token: str) -> bool:
    return bool(unverified_claims(token).get(SESSION_CLAIM))
