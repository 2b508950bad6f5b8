"""Checks and revokes JWTs through the redis-jwt module."""

from .arguments import Demands, SessionOptions
from .errors import GuardError
from .guard import AsyncGuard, Guard
from .replies import (
    Accepted,
    Block,
    Cause,
    Explanation,
    Refused,
    Rejection,
    ServerHealth,
    Session,
    SessionStart,
    Verdict,
)

__all__ = [
    "Accepted",
    "AsyncGuard",
    "Block",
    "Cause",
    "Demands",
    "Explanation",
    "Guard",
    "GuardError",
    "Refused",
    "Rejection",
    "ServerHealth",
    "Session",
    "SessionOptions",
    "SessionStart",
    "Verdict",
]
