"""Each command of the module, written once for both guards."""

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, Unpack

from .arguments import (
    Demands,
    Id,
    SessionOptions,
    demand_words,
    flag,
    id_text,
    number,
    number_option,
    one_claim_words,
    option,
    session_words,
)
from .errors import GuardError
from .replies import (
    Block,
    Explanation,
    Refused,
    ServerHealth,
    Session,
    SessionStart,
    Verdict,
    to_block,
    to_explanation,
    to_session,
    to_verdict,
)
from .router import Router
from .sweep import LAST_TAG, sweep

_REFRESH_GRACE_SECONDS = 30


class Commands:
    """A verdict and `server_health` report an outage in their status. The rest raise it.

    `realm` overrides the guard's. `by` and `reason` go into a write's event and audit record.
    """

    def __init__(self, router: Router, realm: str | None) -> None:
        self._router = router
        self._realm = realm

    async def check(
        self,
        token: str,
        *,
        with_cause: bool = False,
        realm: str | None = None,
        **demands: Unpack[Demands],
    ) -> Verdict:
        """The whole decision. Raises only on a fault, such as an unknown realm: that means deny."""
        words = [*demand_words(demands), *self._in(realm)]
        return await self._decide("JWT.CHECK", token, words, with_cause)

    async def consume(
        self,
        token: str,
        *,
        grace_seconds: int | None = None,
        on_reuse: Literal["none", "session", "subject"] | None = None,
        with_cause: bool = False,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
        **demands: Unpack[Demands],
    ) -> Verdict:
        """Checks and spends a refresh or one-time token. By default a replay ends its session."""
        words = [
            *number_option("GRACE", grace_seconds),
            *option("ONREUSE", on_reuse),
            *demand_words(demands),
            # With ATTEMPT, redis-py's resend is not taken for theft.
            *option("ATTEMPT", secrets.token_hex(16)),
            *self._as_write(realm, by, reason),
        ]
        return await self._decide("JWT.CONSUME", token, words, with_cause)

    async def refresh(
        self,
        token: str,
        *,
        grace_seconds: int | None = None,
        on_reuse: Literal["none", "session", "subject"] | None = None,
        with_cause: bool = False,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
        **demands: Unpack[Demands],
    ) -> Verdict:
        """`consume` for a refresh token, with a grace that logs no second tab out."""
        return await self.consume(
            token,
            grace_seconds=_REFRESH_GRACE_SECONDS if grace_seconds is None else grace_seconds,
            on_reuse=on_reuse,
            with_cause=with_cause,
            realm=realm,
            by=by,
            reason=reason,
            **demands,
        )

    async def prove(
        self,
        token: str,
        proof: str,
        method: str,
        url: str,
        *,
        with_cause: bool = False,
        realm: str | None = None,
        **demands: Unpack[Demands],
    ) -> Verdict:
        """Checks a DPoP-bound token and spends its proof. `url` is the request's public URL."""
        request, words = [proof, method, url], [*demand_words(demands), *self._in(realm)]
        if any(self._router.is_too_long(word) or not word.isascii() for word in request):
            return Refused("bad-proof", "the proof or the URL is too long, or is not ASCII")
        return await self._decide("JWT.PROVE", token, [*request, *words], with_cause)

    async def is_revoked(self, token: str, *, realm: str | None = None) -> bool:
        """Whether any revocation covers the token. False does not mean that it is valid."""
        return await self._router.with_token("JWT.ISREVOKED", token, self._in(realm), bool)

    async def explain(
        self, token: str, *, realm: str | None = None, **demands: Unpack[Demands]
    ) -> Explanation:
        """The result of each rule, for a person to read."""
        words = [*demand_words(demands), *self._in(realm)]
        return await self._router.with_token("JWT.EXPLAIN", token, words, to_explanation)

    async def revoke(
        self,
        token: str,
        *,
        session: bool = False,
        so_far: bool = False,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> bool:
        """Returns False if the token, and with `session` its session, was revoked already."""
        words = [*flag("SESSION", session), *flag("SOFAR", so_far)]
        words += self._as_write(realm, by, reason)
        return await self._router.with_token("JWT.REVOKE", token, words, bool)

    async def revoke_id(
        self,
        subject: Id,
        id: Id,
        *,
        exp: float | None = None,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> bool:
        """Revokes a token without having it. `exp` is the token's, in Unix seconds."""
        words = [id_text("the id", id), *number_option("EXAT", exp)]
        words += self._as_write(realm, by, reason)
        return bool(await self._router.with_subject("JWT.REVOKEID", subject, words))

    async def logout(
        self,
        logout_token: str,
        *,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> bool:
        """Acts on an OpenID Connect back-channel logout token. Returns False on a replay."""
        words = self._as_write(realm, by, reason)
        return await self._router.with_token("JWT.LOGOUT", logout_token, words, bool)

    async def get_version(self, subject: Id, *, realm: str | None = None) -> int:
        """What an issuer writes into the version claim."""
        return int(await self._router.with_subject("JWT.GETVER", subject, self._in(realm)))

    async def bump_version(
        self,
        subject: Id,
        *,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> int:
        """Ends all of the subject's tokens. Returns the new version."""
        words = self._as_write(realm, by, reason)
        return int(await self._router.with_subject("JWT.BUMPVER", subject, words))

    async def set_version(
        self,
        subject: Id,
        version: int,
        *,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> int:
        """Imports a version, and never lowers it. Returns the version in force."""
        words = [number("the version", version), *self._as_write(realm, by, reason)]
        return int(await self._router.with_subject("JWT.SETVER", subject, words))

    async def ban(
        self,
        subject: Id,
        *,
        seconds: int | None = None,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> int:
        """Bumps the subject and refuses its new tokens, for `seconds` or for good."""
        words = [*number_option("EX", seconds), *self._as_write(realm, by, reason)]
        return int(await self._router.with_subject("JWT.BAN", subject, words))

    async def is_banned(self, subject: Id, *, realm: str | None = None) -> bool:
        """Whether a ban is in force."""
        return bool(await self._router.with_subject("JWT.ISBANNED", subject, self._in(realm)))

    async def unban(
        self,
        subject: Id,
        *,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> bool:
        """Returns whether there was a ban to lift."""
        words = self._as_write(realm, by, reason)
        return bool(await self._router.with_subject("JWT.UNBAN", subject, words))

    async def revoke_all(
        self,
        *,
        claim: Mapping[str, str] | None = None,
        before: float | None = None,
        force: bool = False,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> int:
        """Ends every token issued up to `before`, by default now, or only those with a claim.

        Returns the cutoff in force, in Unix seconds. In a cluster it returns once every slot has
        it. It is safe to repeat.
        """
        words = [*one_claim_words(claim), *self._as_write(realm, by, reason)]

        def later(first: int) -> list[str]:
            # The first slot tells the time by a server's clock. This machine's may be behind.
            return [*number_option("BEFORE", first if before is None else before), "FORCE", *words]

        given = [*number_option("BEFORE", before), *flag("FORCE", force), *words]
        return min(await self._sweep("JWT.REVOKEALL", given, later))

    async def block(
        self,
        *,
        claim: Mapping[str, str] | None = None,
        key: str | None = None,
        seconds: int | None = None,
        force: bool = False,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> bool:
        """Refuses the old and new tokens of a claim's value or a key. False if that was so."""
        words = [*one_claim_words(claim), *option("KEY", key), *number_option("EX", seconds)]
        words += self._as_write(realm, by, reason)
        given = [*flag("FORCE", force), *words]
        return any(await self._sweep("JWT.BLOCK", given, lambda _: ["FORCE", *words]))

    async def unblock(
        self,
        *,
        claim: Mapping[str, str] | None = None,
        key: str | None = None,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> bool:
        """Returns whether there was a block to lift. Tokens from before it stay dead."""
        words = [*one_claim_words(claim), *option("KEY", key), *self._as_write(realm, by, reason)]
        return any(await self._sweep("JWT.UNBLOCK", words))

    async def blocks(self, *, realm: str | None = None) -> list[Block]:
        """The blocks in force."""
        route = LAST_TAG if self._router.link.is_cluster else "*"
        reply = await self._router.with_subject("JWT.BLOCKS", route, self._in(realm))
        return [to_block(block) for block in reply]

    async def adopt(
        self, *, realm: str | None = None, by: str | None = None, reason: str | None = None
    ) -> bool:
        """Accepts a loss, so that earlier tokens count again. Returns whether there was one."""
        return any(await self._sweep("JWT.ADOPT", self._as_write(realm, by, reason)))

    async def start_session(
        self,
        subject: Id,
        session: Id,
        *,
        version: int | None = None,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
        **options: Unpack[SessionOptions],
    ) -> SessionStart:
        """Lists a login's session. Issue tokens only if it has started, with the reply's version.

        `version` is what `get_version` gave before the password was checked.
        """
        words = [id_text("the session", session), *number_option("VERSION", version)]
        words += [*session_words(options), *self._as_write(realm, by, reason)]
        return SessionStart(*await self._router.with_subject("JWT.STARTSESSION", subject, words))

    async def sessions(self, subject: Id, *, realm: str | None = None) -> list[Session]:
        """The subject's live sessions, latest activity first."""
        reply = await self._router.with_subject("JWT.SESSIONS", subject, self._in(realm))
        return [to_session(session) for session in reply]

    async def end_session(
        self,
        subject: Id,
        session: Id,
        *,
        owned: bool = False,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> bool:
        """Returns False if it had ended already or, with `owned`, is not on the subject's list."""
        words = [id_text("the session", session), *flag("OWNED", owned)]
        words += self._as_write(realm, by, reason)
        return bool(await self._router.with_subject("JWT.ENDSESSION", subject, words))

    async def end_others(
        self,
        subject: Id,
        session: Id,
        *,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> int:
        """Ends the subject's tokens but this session's. Returns how many listed sessions ended."""
        words = [id_text("the session", session), *self._as_write(realm, by, reason)]
        return int(await self._router.with_subject("JWT.ENDOTHERS", subject, words))

    async def history(
        self, subject: Id, *, count: int | None = None, realm: str | None = None
    ) -> list[dict[str, Any]]:
        """The subject's audit records, newest first. The server needs `audit-retention`."""
        words = [*number_option("COUNT", count), *self._in(realm)]
        records = await self._router.with_subject("JWT.HISTORY", subject, words)
        return [json.loads(record) for record in records]

    async def forget(
        self,
        subject: Id,
        *,
        realm: str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> bool:
        """Ends the subject's tokens, and erases its history and devices. False if none is known."""
        words = self._as_write(realm, by, reason)
        return bool(await self._router.with_subject("JWT.FORGET", subject, words))

    async def server_health(self, *, realm: str | None = None) -> ServerHealth:
        """Whether every primary can decide on tokens: in the realm, or in all if there is none."""
        words = self._in(realm)
        # Under `*` it asks about all realms. `REALM *` would be content with one that has keys.
        command = ["JWT.HEALTH"] if words == ["REALM", "*"] else ["JWT.HEALTH", *words]
        try:
            await self._router.link.send_to_primaries(command)
        except GuardError as error:
            if error.is_outage:
                return ServerHealth("unavailable", str(error))
            raise
        return ServerHealth("ok")

    def _in(self, realm: str | None) -> list[str]:
        return option("REALM", self._realm if realm is None else realm)

    def _as_write(self, realm: str | None, by: str | None, reason: str | None) -> list[str]:
        return [*option("BY", by), *option("REASON", reason), *self._in(realm)]

    async def _sweep(
        self, name: str, words: list[str], later: Callable[[int], list[str]] | None = None
    ) -> list[int]:
        self._router.refuse_long(words)
        return await sweep(self._router.link, name, words, later)

    async def _decide(self, name: str, token: str, words: list[str], with_cause: bool) -> Verdict:
        if flaw := self._router.flaw_of(token):
            return Refused("malformed", flaw)
        try:
            # The cause is always asked for, since it tells whether an unknown key is worth a wait.
            verdict = await self._router.with_token(name, token, [*words, "WITHCAUSE"], to_verdict)
        except GuardError as error:
            if error.is_outage:
                return Refused("unavailable", str(error))
            raise
        return replace(verdict, cause=None) if verdict.cause and not with_cause else verdict
