"""Bearer (RFC 6750) and DPoP (RFC 9449) authentication, apart from any framework."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from .replies import Refused
from .tokens import unverified_claims

Scheme = Literal["Bearer", "DPoP"]

_CHALLENGES = {
    "Bearer": 'Bearer realm="api"',
    "DPoP": 'DPoP algs="ES256 ES384 ES512 EdDSA PS256 PS384 PS512 RS256 RS384 RS512"',
}

# RFC 6750 section 3: all that the challenge's `scope` may be made of.
_SCOPE = re.compile(r"[\x21\x23-\x5b\x5d-\x7e]+")

_ORIGIN = re.compile(r"https?://[^/?#\s]+/?")


@dataclass(frozen=True)
class Refusal:
    status: int
    description: str
    """Fixed text: a verdict's detail quotes the token and the server's settings."""
    headers: dict[str, str]


class Proof(NamedTuple):
    """What `prove` takes after the token."""

    proof: str
    method: str
    url: str


OUTAGE = Refusal(503, "The token cannot be checked now", {"Retry-After": "1"})


def token_in(authorization: str, scheme: Scheme) -> str | None:
    found = re.match(f"{scheme} +(.+)", authorization, re.IGNORECASE)
    return found[1] if found else None


def checked_origin(origin: str | None) -> str | None:
    if origin is not None and not (isinstance(origin, str) and _ORIGIN.fullmatch(origin)):
        raise TypeError("the origin must be like https://api.example.com, without a path")
    return origin and origin.removesuffix("/")


def proof_of(header: str, method: str, origin: str, decoded_path: str) -> Proof:
    """The client's `Host` never counts.

    The web server has decoded the path, and `%40` is not `@` in a URL. So the proof's own spelling
    is taken if it leads to the same route.
    """
    spelt = re.split("[?#]", str(unverified_claims(header).get("htu")))[0]
    if spelt.startswith(f"{origin}/") and unquote(spelt.removeprefix(origin)) == decoded_path:
        return Proof(header, method, spelt)
    return Proof(header, method, f"{origin}/{quote(decoded_path.removeprefix('/'))}")


def no_token(takes_dpop: bool) -> Refusal:
    """A request without credentials gets no error code in its challenge."""
    challenge = ", ".join(_CHALLENGES.values()) if takes_dpop else _CHALLENGES["Bearer"]
    return Refusal(401, "A bearer token is required", {"WWW-Authenticate": challenge})


def refusal_of(verdict: Refused, scheme: Scheme, scopes: Sequence[str] = ()) -> Refusal:
    def challenge(status: int, error: str, description: str, more: str = "") -> Refusal:
        text = f'{_CHALLENGES[scheme]}, error="{error}", error_description="{description}"{more}'
        return Refusal(status, description, {"WWW-Authenticate": text})

    if verdict.status == "unavailable":
        return OUTAGE
    if verdict.status == "forbidden":
        # It names the scopes to ask the issuer for, but no roles, which are not asked for.
        can_name = scopes and all(_SCOPE.fullmatch(scope) for scope in scopes)
        wanted = f', scope="{" ".join(scopes)}"' if can_name else ""
        description = "The token lacks the rights for this request"
        return challenge(403, "insufficient_scope", description, wanted)
    if verdict.status == "bad-proof" and verdict.cause != "other-key":
        return challenge(401, "invalid_dpop_proof", "The proof is invalid")
    description = "The token expired" if verdict.status == "expired" else "The token is invalid"
    return challenge(401, "invalid_token", description)
