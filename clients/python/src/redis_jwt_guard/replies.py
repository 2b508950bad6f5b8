"""The module's replies as typed values."""

import json
from dataclasses import dataclass
from typing import Any, Literal

Rejection = Literal[
    "malformed",
    "unknown-key",
    "bad-signature",
    "wrong-issuer",
    "wrong-audience",
    "wrong-claim",
    "not-yet-valid",
    "expired",
    "too-long-lived",
    "banned",
    "stale-version",
    "revoked",
    "reused",
    "forbidden",
]

Cause = Literal[
    "token",
    "session",
    "replaced",
    "idle",
    "lifetime",
    "cutoff",
    "fetching",
    "fetch-put-off",
]
"""What ended a `revoked` token. `replaced` means a later login, at the limit of sessions.

`fetching` and `fetch-put-off` come with `unknown-key`, and mean that a fetch may bring the key.
"""


@dataclass(frozen=True, slots=True)
class Accepted:
    claims: dict[str, Any]
    detail: str
    """The payload's JSON text."""
    status: Literal["valid"] = "valid"
    cause: None = None

    def __bool__(self) -> Literal[True]:
        return True


@dataclass(frozen=True, slots=True)
class Refused:
    status: Rejection | Literal["unavailable"]
    detail: str
    """Says why, in words. It can name the server's settings, so it is for logs, not for callers."""
    cause: Cause | None = None
    """It comes only under `with_cause`, and only with `revoked` or `unknown-key`."""
    claims: None = None

    def __bool__(self) -> Literal[False]:
        return False


Verdict = Accepted | Refused
"""True only if the token is valid."""


@dataclass(frozen=True, slots=True)
class SessionStart:
    """True only if the status is `started`."""

    status: Literal["started", "banned", "stale-version", "revoked", "too-many-sessions"]
    version: int
    """What the session's tokens are signed with."""
    replaced: list[str]
    """The sessions that were ended to make room."""

    def __bool__(self) -> bool:
        return self.status == "started"


@dataclass(frozen=True, slots=True)
class Session:
    """A live session. Times are Unix milliseconds."""

    session: str
    started: int
    active: int
    ends: int | None
    """When it ends without more activity. None if it was given no timeout."""
    info: str | None


@dataclass(frozen=True, slots=True)
class Explanation:
    """True only if the token is valid. A field that it did not get far enough to have is None."""

    status: Rejection | Literal["valid", "error"]
    detail: str
    realm: str | None
    signature: str
    key: str | None
    header: str | None
    claims: str | None
    rules: dict[str, str]
    key_names: dict[str, str]
    honoured_until: int | None
    """Unix seconds."""
    cause: Cause | None

    def __bool__(self) -> bool:
        return self.status == "valid"


@dataclass(frozen=True, slots=True)
class ServerHealth:
    """True only if the status is `ok`."""

    status: Literal["ok", "unavailable"]
    detail: str | None = None

    def __bool__(self) -> bool:
        return self.status == "ok"


def to_verdict(reply: Any) -> Verdict:
    status, detail, cause = reply
    if status == "valid":
        return Accepted(json.loads(detail), detail)
    return Refused(status, detail, cause)


def to_session(reply: Any) -> Session:
    fields = _to_dict(reply)
    return Session(
        fields["session"], fields["started"], fields["active"], fields["ends"], fields["info"]
    )


def to_explanation(reply: Any) -> Explanation:
    fields = _to_dict(reply)
    texts = ("status", "detail", "realm", "signature", "key", "header", "claims")
    return Explanation(
        **{name: fields[name] for name in texts},
        rules=_to_dict(fields["rules"]),
        key_names=_to_dict(fields["key-names"]),
        honoured_until=fields["honoured-until"],
        cause=fields["cause"],
    )


def _to_dict(reply: Any) -> dict[str, Any]:
    """A map is a flat list in RESP2."""
    if isinstance(reply, list):
        return dict(zip(reply[::2], reply[1::2], strict=True))
    return dict(reply or {})
