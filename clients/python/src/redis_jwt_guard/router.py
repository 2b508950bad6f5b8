"""Puts the argument that picks the cluster slot first, and keeps harmful arguments off the wire."""

import re
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .arguments import Id, id_text
from .errors import GuardError
from .link import Link
from .replies import Explanation, Refused
from .tokens import flaw_of, guess_tag

_Result = TypeVar("_Result")

_RIGHT_TAG = re.compile(r"\{[^}]+\}\Z")

_FETCH_PATIENCE_SECONDS = 2.0
# The pause doubles, so that a flood of made-up key ids costs the server only a few calls each.
_FIRST_PAUSE_SECONDS = 0.04


class Router:
    def __init__(self, link: Link, max_bytes: int, tag_claims: Sequence[str]) -> None:
        self.link = link
        self._max_bytes = max_bytes
        self._tag_claims = tag_claims

    async def with_subject(self, name: str, subject: Id, words: list[str]) -> Any:
        arguments = [id_text("the subject", subject), *words]
        self.refuse_long(arguments)
        return await self.link.send([name, *arguments])

    async def with_token(
        self, name: str, token: str, words: list[str], read: Callable[[Any], _Result]
    ) -> _Result:
        """Returns what `read` makes of the reply.

        It waits while the token's key is being fetched: a provider sends a logout token only once.
        """
        self.refuse_long(words)
        if flaw := self.flaw_of(token):
            raise GuardError("JWTINVALID", f"malformed: {flaw}")
        deadline = time.monotonic() + _FETCH_PATIENCE_SECONDS
        pause = _FIRST_PAUSE_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            try:
                result = read(await self._to_slot(name, token, words))
                if not _awaits_key(result):
                    return result
            except GuardError as error:
                if error.code != "JWTFETCHING":
                    raise
            await self.link.sleep(min(pause, left))
            pause *= 2
        return read(await self._to_slot(name, token, words))

    def flaw_of(self, token: str) -> str | None:
        return flaw_of(token, self._max_bytes)

    def is_too_long(self, word: str) -> bool:
        return len(word) > self._max_bytes

    def refuse_long(self, words: list[str]) -> None:
        if any(map(self.is_too_long, words)):
            raise ValueError(f"an argument is longer than max_token_bytes, {self._max_bytes}")

    async def _to_slot(self, name: str, token: str, words: list[str]) -> Any:
        if not self.link.is_cluster:
            return await self.link.send([name, token, *words])
        tag = "{" + guess_tag(token, self._tag_claims) + "}"
        try:
            return await self.link.send([name, tag + token, *words])
        except GuardError as error:
            right_tag = _RIGHT_TAG.search(error.message)
            if error.code != "JWTSLOT" or not right_tag:
                raise
        return await self.link.send([name, right_tag[0] + token, *words])


def _awaits_key(result: object) -> bool:
    return isinstance(result, Refused | Explanation) and result.cause == "fetching"
