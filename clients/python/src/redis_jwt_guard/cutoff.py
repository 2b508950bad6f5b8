"""In a cluster a check reads one slot only, so a cutoff has to be stored in every slot."""

import itertools
import time
from functools import cache

from redis.crc import REDIS_CLUSTER_HASH_SLOTS as SLOTS
from redis.crc import key_slot

from .arguments import number_option
from .errors import GuardError
from .link import Link

# Few enough that a batch neither times out nor holds up an event loop.
_SLOTS_AT_ONCE = 256

# How long a slot in an outage, such as one that is moving, is tried again.
_PATIENCE_SECONDS = 5.0
_PAUSE_SECONDS = 0.25

_SLOT_IS_MOVING = {"ASK", "TRYAGAIN"}

# For each slot's tag, the cutoff in force there, or why it is unknown.
_Answers = dict[str, int | GuardError]


async def set_cutoff(link: Link, before: float | None, words: list[str]) -> int:
    """Returns the cutoff that is in force everywhere."""
    given = [*number_option("BEFORE", before), *words]
    if not link.is_cluster:
        return int(await link.send(["JWT.REVOKEALL", "*", *given]))

    # One slot goes first. It refuses a wrong call once, and tells the time by a server's clock:
    # if this machine's were behind, the newest tokens would survive.
    first_cutoff = await _first_answer(link, given)
    moment = first_cutoff if before is None else before
    answers = await _send_to_all(link, [*number_option("BEFORE", moment), *words])

    errors = [answer for answer in answers.values() if isinstance(answer, GuardError)]
    if not errors:
        return min(answer for answer in answers.values() if isinstance(answer, int))
    worst = next((error for error in errors if not error.is_outage), errors[0])
    missing = f"{len(errors)} of {SLOTS} slots have not confirmed the cutoff {moment}"
    raise GuardError(worst.code, f"{worst.message} ({missing}: call revoke_all again)")


@cache
def _tag_of_each_slot() -> list[str]:
    tags: dict[int, str] = {}
    for number in itertools.takewhile(lambda _: len(tags) < SLOTS, itertools.count()):
        tags.setdefault(key_slot(b"%d" % number), f"{{{number}}}")
    return [tags[slot] for slot in range(SLOTS)]


async def _first_answer(link: Link, words: list[str]) -> int:
    """One shard's outage must not keep the cutoff from the others."""
    *tags, last_tag = [shard[0] for shard in await link.by_shard(_tag_of_each_slot())]
    for tag in tags:
        try:
            return int(await link.send(["JWT.REVOKEALL", tag, *words]))
        except GuardError as error:
            if not error.is_outage:
                raise
    return int(await link.send(["JWT.REVOKEALL", last_tag, *words]))


async def _send_to_all(link: Link, words: list[str]) -> _Answers:
    answers = await _send_round(link, _tag_of_each_slot(), words)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (tags := _in_outage(answers)) and time.monotonic() < deadline:
        await link.sleep(_PAUSE_SECONDS)
        answers |= await _send_round(link, tags, words)
    return answers


def _in_outage(answers: _Answers) -> list[str]:
    return [
        tag
        for tag, answer in answers.items()
        if isinstance(answer, GuardError) and answer.is_outage
    ]


async def _send_round(link: Link, tags: list[str], words: list[str]) -> _Answers:
    answers: _Answers = {}
    try:
        shards = await link.by_shard(tags)
    except GuardError as error:
        return dict.fromkeys(tags, error)
    for shard in shards:
        answers |= await _send_to_shard(link, shard, words)
    return answers


async def _send_to_shard(link: Link, tags: list[str], words: list[str]) -> _Answers:
    answers: _Answers = {}
    for start in range(0, len(tags), _SLOTS_AT_ONCE):
        batch = [["JWT.REVOKEALL", tag, *words] for tag in tags[start : start + _SLOTS_AT_ONCE]]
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
