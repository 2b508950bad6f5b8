"""In a cluster a check reads one slot only, so a cutoff, a block or an adoption goes to every slot.

Slot 0 keeps the audit record and comes last, so an unfinished sweep leaves none.
"""

import itertools
import time
from collections.abc import Callable
from functools import cache

from redis.crc import REDIS_CLUSTER_HASH_SLOTS as SLOTS
from redis.crc import key_slot

from .errors import UNREACHABLE, GuardError
from .link import Link

LAST_TAG = "{3560}"
"""The tag of slot 0."""

# Few enough that a batch neither times out nor holds up an event loop.
_SLOTS_AT_ONCE = 256

# How long a slot in an outage, such as one that is moving, is tried again.
_PATIENCE_SECONDS = 5.0
_PAUSE_SECONDS = 0.25

# Each failover costs one.
_ATTEMPTS = 3

_SLOT_IS_MOVING = {"ASK", "TRYAGAIN"}

# For each slot's tag, its reply, or why there is none.
_Answers = dict[str, int | GuardError]


async def sweep(
    link: Link, name: str, words: list[str], later: Callable[[int], list[str]] | None = None
) -> list[int]:
    """Returns each slot's reply. `later` gives the words for the others, from the first reply."""
    if not link.is_cluster:
        return [await link.send([name, "*", *words])]

    replies = [await _first_answer(link, name, words)]
    words = later(replies[0]) if later else words
    for _ in range(_ATTEMPTS):
        shards = await link.by_shard(_tags_but_the_last())
        # A write that waits for replicas holds up those behind it, so one on each shard does.
        hasty = [tag for tags in shards.values() for tag in tags[:-1]]
        answers = await _send_to_all(link, name, hasty, [*words, "NOWAIT"])
        confirming = [tags[-1] for tags in shards.values()]
        answers |= await _send_to_all(link, name, confirming, words)
        replies += _replies_in(answers)
        # A replica that was promoted meanwhile may lack what did not wait.
        if (await link.by_shard(_tags_but_the_last())).keys() == shards.keys():
            return replies + _replies_in(await _send_to_all(link, name, [LAST_TAG], words))
    raise GuardError(UNREACHABLE, "the primaries keep changing: call this again")


@cache
def _tags_but_the_last() -> list[str]:
    tags: dict[int, str] = {}
    for number in itertools.takewhile(lambda _: len(tags) < SLOTS, itertools.count()):
        tags.setdefault(key_slot(b"%d" % number), f"{{{number}}}")
    return [tags[slot] for slot in range(1, SLOTS)]


async def _first_answer(link: Link, name: str, words: list[str]) -> int:
    """One slot goes first, and refuses a wrong call once.

    Neither a shard's outage nor that it has seen no token with the claim stops the others.
    """
    *tags, last_tag = [tags[-1] for tags in (await link.by_shard(_tags_but_the_last())).values()]
    for tag in tags:
        try:
            return int(await link.send([name, tag, *words, "NOWAIT"]))
        except GuardError as error:
            if not error.is_outage and error.code != "JWTNOEFFECT":
                raise
    return int(await link.send([name, last_tag, *words, "NOWAIT"]))


def _replies_in(answers: _Answers) -> list[int]:
    errors = [answer for answer in answers.values() if isinstance(answer, GuardError)]
    if not errors:
        return [answer for answer in answers.values() if isinstance(answer, int)]
    worst = next((error for error in errors if not error.is_outage), errors[0])
    missing = f"{len(errors)} of {SLOTS} slots have not confirmed it"
    raise GuardError(worst.code, f"{worst.message} ({missing}: call this again)")


async def _send_to_all(link: Link, name: str, tags: list[str], words: list[str]) -> _Answers:
    answers = await _send_round(link, name, tags, words)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (tags := _in_outage(answers)) and time.monotonic() < deadline:
        await link.sleep(_PAUSE_SECONDS)
        answers |= await _send_round(link, name, tags, words)
    return answers


def _in_outage(answers: _Answers) -> list[str]:
    return [
        tag
        for tag, answer in answers.items()
        if isinstance(answer, GuardError) and answer.is_outage
    ]


async def _send_round(link: Link, name: str, tags: list[str], words: list[str]) -> _Answers:
    answers: _Answers = {}
    try:
        shards = await link.by_shard(tags)
    except GuardError as error:
        return dict.fromkeys(tags, error)
    for shard in shards.values():
        answers |= await _send_to_shard(link, name, shard, words)
    return answers


async def _send_to_shard(link: Link, name: str, tags: list[str], words: list[str]) -> _Answers:
    answers: _Answers = {}
    for start in range(0, len(tags), _SLOTS_AT_ONCE):
        batch = [[name, tag, *words] for tag in tags[start : start + _SLOTS_AT_ONCE]]
        for command, answer in zip(batch, await link.send_to_shard(batch), strict=True):
            if isinstance(answer, GuardError) and (answer.code == "MOVED" or _is_down(answer)):
                # For a command on its own, the client follows a moved slot and finds a failover.
                try:
                    answer = await link.send(command)
                except GuardError as error:
                    if _is_down(error):
                        return dict.fromkeys(tags, error) | answers
                    answer = error
            answers[command[1]] = answer
    return answers


def _is_down(error: GuardError) -> bool:
    """Whether the shard's other slots would fail too, each after a timeout of its own."""
    return error.is_outage and error.code not in _SLOT_IS_MOVING
