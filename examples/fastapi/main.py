"""An API whose tokens can be revoked."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse
from redis import RedisError
from redis.asyncio import Redis

from auth import Claims, Client, Token, call, valid_claims

log = logging.getLogger(__name__)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    url = os.environ.get("REDIS_URL", "redis://127.0.0.1")
    async with Redis.from_url(
        url, decode_responses=True, socket_timeout=1, socket_connect_timeout=1
    ) as app.state.redis:
        yield


app = FastAPI(lifespan=lifespan)


@app.exception_handler(RedisError)
def deny(_request: Request, error: RedisError) -> JSONResponse:
    log.error("Redis did not decide: %s", error)
    return JSONResponse({"detail": "The token cannot be checked now"}, 503, {"Retry-After": "1"})


@app.get("/me")
async def me(claims: Claims) -> dict[str, Any]:
    return {"name": claims.get("sub")}


@app.post("/logout", status_code=204, dependencies=[Depends(valid_claims)])
async def logout(redis: Client, token: Token) -> None:
    await call(redis, "JWT.REVOKE", token)
