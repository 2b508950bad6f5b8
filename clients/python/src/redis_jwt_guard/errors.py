"""The guard's one exception, and how redis-py's errors become it."""

import re

from redis import exceptions

UNREACHABLE = "UNREACHABLE"

# All that redis-py raises for a command. Its cluster errors have a root of their own.
CLIENT_ERRORS = (exceptions.RedisError, exceptions.RedisClusterException, OSError)

# redis-py takes these code words off the message. A subclass comes before its base.
_CODE_OF_CLASS: dict[type[Exception], str] = {
    exceptions.AuthenticationError: "NOAUTH",
    exceptions.BusyLoadingError: "LOADING",
    exceptions.MasterDownError: "MASTERDOWN",
    exceptions.ClusterDownError: "CLUSTERDOWN",
    exceptions.SlotNotCoveredError: "CLUSTERDOWN",
    exceptions.MovedError: "MOVED",
    exceptions.AskError: "ASK",
    exceptions.TryAgainError: "TRYAGAIN",
    # The client was sent to and fro until it gave up, as it is while a slot is moving.
    exceptions.ClusterError: "TRYAGAIN",
    exceptions.NoPermissionError: "NOPERM",
    exceptions.OutOfMemoryError: "OOM",
    exceptions.ReadOnlyError: "READONLY",
    exceptions.ConnectionError: UNREACHABLE,
    exceptions.TimeoutError: UNREACHABLE,
    exceptions.RedisClusterException: UNREACHABLE,
    OSError: UNREACHABLE,
}

# redis-py leaves these on. It takes `ERR` off too, so not every word in capitals is a code.
_CODE_IN_MESSAGE = re.compile(r"(JWT[A-Z]+|BUSY|DENIED|MISCONF|NOREPLICAS|UNBLOCKED|WRONGTYPE) ")

_OUTAGE_CODES = {
    UNREACHABLE,
    "ASK",
    "BUSY",
    "CLUSTERDOWN",
    # A fetch may yet bring the token's key, so a write that gets one of these two may be repeated.
    "JWTFETCHING",
    "JWTFETCHPUTOFF",
    "JWTUNAVAILABLE",
    "JWTUNCONFIRMED",
    "LOADING",
    "MASTERDOWN",
    "READONLY",
    "TRYAGAIN",
    "UNBLOCKED",
}

# The server and redis-py both quote a command's arguments in some errors.
_QUOTED_ARGUMENTS = re.compile(r", with args beginning with.*|ey[AJ][\w=-]+\.[\w.=-]*", re.DOTALL)


class GuardError(Exception):
    """A command that ended without its answer. The message never holds a token."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        """The server's code word, such as `JWTINVALID` or `NOPERM`, or `UNREACHABLE`."""
        self.message = message

    def __str__(self) -> str:
        return f"{self.code} {self.message}"

    @property
    def is_outage(self) -> bool:
        """Whether Redis cannot serve at present, as opposed to a fault in the call or the data."""
        return self.code in _OUTAGE_CODES


def classify(error: Exception) -> GuardError:
    # A cluster client whose login is refused reports that it can reach no node.
    if isinstance(error.__cause__, exceptions.AuthenticationError):
        error = error.__cause__
    message = _QUOTED_ARGUMENTS.sub("", str(error)) or type(error).__name__
    if found := _CODE_IN_MESSAGE.match(message):
        return GuardError(found[1], message[found.end() :])
    codes = (code for kind, code in _CODE_OF_CLASS.items() if isinstance(error, kind))
    return GuardError(next(codes, "ERR"), message)
