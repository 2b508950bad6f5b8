"""A FastAPI dependency that lets Redis decide on the bearer token."""

import json
import logging
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from redis.asyncio import Redis

log = logging.getLogger(__name__)


def redis_of(request: Request) -> Redis:
    redis: Redis = request.app.state.redis
    return redis


def bearer_token(
    credentials: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
) -> str:
    return credentials.credentials


Client = Annotated[Redis, Depends(redis_of)]
Token = Annotated[str, Depends(bearer_token)]


async def call(redis: Redis, *command: str) -> Any:  # noqa: ANN401
    return await redis.execute_command(*command)  # type: ignore[no-untyped-call]


async def valid_claims(redis: Client, token: Token) -> dict[str, Any]:
    """A rejection is a reply. A Redis error is raised, so it never lets a request through."""
    # Without CLAIM, a refresh token under the same key would pass too.
    status, detail = await call(redis, "JWT.CHECK", token, "CLAIM", "token_use", "access")
    if status != "valid":
        # The detail can name the server's settings, so the caller does not get it.
        log.info("refused a token: %s: %s", status, detail)
        challenge = {"WWW-Authenticate": 'Bearer error="invalid_token"'}
        raise HTTPException(401, "The token is invalid", challenge)
    claims: dict[str, Any] = json.loads(detail)
    return claims


Claims = Annotated[dict[str, Any], Depends(valid_claims)]
