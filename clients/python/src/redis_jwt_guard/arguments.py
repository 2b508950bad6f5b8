"""Options as a command's words.

An option that is misread can admit anyone, or ban for good. So one of the wrong type is a
`TypeError`, which quotes no value, since that could be a token.
"""

from collections.abc import Collection, Mapping
from typing import Literal, TypedDict
from uuid import UUID

Id = str | int | UUID
"""A subject, a session or a token's id. The module knows each by its text."""


class Demands(TypedDict, total=False):
    """All must hold. A claim may be named by a path: `realm_access.roles`, or a JSON Pointer."""

    claims: Mapping[str, str] | None
    """Each claim must equal its value here, or be an array that contains it."""
    no_claim: str | Collection[str] | None
    """Claims that must be absent or null."""
    typ: str | None
    """What the header's `typ` must be."""
    scope: str | Collection[str] | None
    """Scopes that must all be in `scope` or `scp`, or the token is `forbidden`."""
    any_of: Mapping[str, Collection[str]] | None
    """Each claim must equal or contain one of its values here, or the token is `forbidden`."""
    bound: bool
    """Lets a token with `cnf` through, since you have checked its proof, as with mutual TLS."""


class SessionOptions(TypedDict, total=False):
    max: int | None
    """How many sessions the subject may have. The default, and the most, is 1,000."""
    when_full: Literal["replace", "reject"] | None
    """At `max`, `replace` ends the least recently active session. That is the default."""
    idle_seconds: int | None
    """The session ends after this long without a valid `consume` or another `start_session`."""
    lifetime_seconds: int | None
    """The session ends this long after its start."""
    info: str | None
    """What `sessions` shows of the device. 1 KB at most."""


def demand_words(demands: Demands) -> list[str]:
    _refuse_unknown(demands, Demands.__annotations__)
    words = [*option("TYP", demands.get("typ")), *flag("BOUND", demands.get("bound", False))]
    if (claims := demands.get("claims")) is not None:
        words += _claim_words("claims", claims)
    for name in absent_claims_of(demands):
        words += ["NOCLAIM", name]
    for scope in scopes_of(demands):
        words += ["SCOPE", scope]
    if (any_of := demands.get("any_of")) is not None:
        if not isinstance(any_of, Mapping) or not any_of:
            raise TypeError("any_of must give one or more claims a list of strings each")
        for name, values in any_of.items():
            choices = _some_texts("each value of any_of", values)
            words += ["ANYOF", _text("a claim's name", name), str(len(choices)), *choices]
    return words


def absent_claims_of(demands: Demands) -> list[str]:
    return _one_or_more("no_claim", demands.get("no_claim"))


def scopes_of(demands: Demands) -> list[str]:
    scopes = _one_or_more("scope", demands.get("scope"))
    if any(" " in scope for scope in scopes):
        raise TypeError("a scope has no spaces: give several as a list")
    return scopes


def session_words(options: SessionOptions) -> list[str]:
    _refuse_unknown(options, SessionOptions.__annotations__)
    return [
        *number_option("MAX", options.get("max")),
        *option("WHENFULL", options.get("when_full")),
        *number_option("IDLE", options.get("idle_seconds")),
        *number_option("LIFETIME", options.get("lifetime_seconds")),
        *option("INFO", options.get("info")),
    ]


def one_claim_words(claim: Mapping[str, str] | None) -> list[str]:
    if claim is None:
        return []
    words = _claim_words("claim", claim)
    # An empty mapping would end everybody's tokens.
    if len(claim) != 1:
        raise TypeError("claim must name exactly one claim")
    return words


def option(keyword: str, value: str | None) -> list[str]:
    return [] if value is None else [keyword, _text(f"the value of {keyword}", value)]


def number_option(keyword: str, value: float | None) -> list[str]:
    return [] if value is None else [keyword, number(f"the value of {keyword}", value)]


def flag(keyword: str, is_set: bool) -> list[str]:
    if not isinstance(is_set, bool):
        raise TypeError(f"the flag for {keyword} must be True or False")
    return [keyword] if is_set else []


def number(what: str, value: float) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"{what} must be a number")
    # `timedelta.total_seconds()` gives 60.0 where the module wants 60.
    return str(value).removesuffix(".0")


def id_text(what: str, value: Id) -> str:
    if isinstance(value, bool) or not isinstance(value, Id):
        raise TypeError(f"{what} must be a str, an int or a UUID")
    return value if isinstance(value, str) else str(value)


def _claim_words(what: str, claims: Mapping[str, str]) -> list[str]:
    if not isinstance(claims, Mapping):
        raise TypeError(f"{what} must be a mapping of names to strings")
    words = []
    for name, value in claims.items():
        words += ["CLAIM", _text("a claim's name", name), _text(f"each value of {what}", value)]
    return words


def _one_or_more(what: str, values: str | Collection[str] | None) -> list[str]:
    if values is None:
        return []
    texts = _some_texts(what, [values] if isinstance(values, str) else values)
    if "" in texts:
        raise TypeError(f"{what} must not be empty")
    return texts


def _some_texts(what: str, values: Collection[str]) -> list[str]:
    # An empty list is more likely a missing setting than a wish to admit everyone, or no one.
    if isinstance(values, str | Mapping) or not isinstance(values, Collection) or not values:
        raise TypeError(f"{what} must be a list of one or more strings")
    return [_text(f"an item of {what}", value) for value in values]


def _text(what: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a string")
    return value


def _refuse_unknown(options: Mapping[str, object], known: Collection[str]) -> None:
    for name in options:
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}")
