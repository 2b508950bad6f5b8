"""The module's replies as typed values."""

import json
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

_Record = TypeVar("_Record")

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
    "bad-proof",
]

Cause = Literal[
    "token",
    "session",
    "replaced",
    "idle",
    "lifetime",
    "cutoff",
    "blocked",
    "lost",
    "other-key",
    "fetching",
    "fetch-put-off",
]
"""What ended a `revoked` token. `replaced` means a later login, at the limit of sessions.

`fetching` and `fetch-put-off` come with `unknown-key`, and mean that a fetch may bring the key.
`other-key` comes with `bad-proof`.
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
    """It comes only under `with_cause`."""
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
class Block:
    """A block in force, on a claim's value or on a key. Times are Unix milliseconds."""

    realm: str
    claim: str | None
    value: str | None
    key: str | None
    kid: str | None
    since: int
    until: int | None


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
    kid: str | None
    thumbprint: str | None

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
    return _to_record(Session, reply)


def to_block(reply: Any) -> Block:
    return _to_record(Block, reply)


def to_explanation(reply: Any) -> Explanation:
    fields = _to_dict(reply)
    maps = {name: _to_dict(fields[name]) for name in ("rules", "key-names")}
    return _to_record(Explanation, fields | maps)


def _to_record(kind: type[_Record], reply: Any) -> _Record:
    """A later module may have further fields."""
    fields = _to_dict(reply)
    return kind(**{name: fields[name.replace("_", "-")] for name in kind.__annotations__})


def _to_dict(reply: Any) -> dict[str, Any]:
    """A map is a flat list in RESP2."""
    if isinstance(reply, list):
        return dict(zip(reply[::2], reply[1::2], strict=True))
    return dict(reply or {})
