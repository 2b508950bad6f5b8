"""An API whose tokens can be revoked."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Security
from redis_jwt_guard import AsyncGuard
from redis_jwt_guard.fastapi import EXCEPTION_HANDLERS, RESPONSES, Authentication, RequireToken

guard = AsyncGuard.from_url(os.environ.get("REDIS_URL", "redis://127.0.0.1"))

signed_in = RequireToken(guard)
User = Annotated[Authentication, Depends(signed_in)]
Admin = Annotated[Authentication, Security(signed_in, scopes=["users:ban"])]


@asynccontextmanager
async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
    yield
    await guard.client.aclose()


app = FastAPI(lifespan=lifespan, responses=RESPONSES, exception_handlers=EXCEPTION_HANDLERS)


@app.get("/me")
async def me(user: User) -> dict[str, Any]:
    return {"name": user.claims.get("sub")}


@app.post("/logout", status_code=204)
async def logout(user: User) -> None:
    # If the token names a session, the login's refresh token must end too.
    await guard.revoke(user.token, session="sid" in user.claims)


@app.post("/users/{name}/ban", status_code=204)
async def ban(name: str, admin: Admin) -> None:
    await guard.ban(name, by=admin.claims.get("sub"))
