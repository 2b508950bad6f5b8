import { randomUUID } from 'node:crypto';
import express from 'express';
import jwt from 'jsonwebtoken';
import { requireToken } from 'redis-jwt-guard/express';
import { createAccount, passwordMatches, setPassword } from './accounts.js';

/** Answers 400 unless the body has these fields, as text. */
function needs(...fields) {
  return ({ body }, response, next) => {
    if (fields.every((field) => typeof body?.[field] === 'string' && body[field])) next();
    else response.sendStatus(400);
  };
}

export function createApp(guard, signingKey) {
  const sign = (claims, expiresIn) =>
    jwt.sign(claims, signingKey, { expiresIn, jwtid: randomUUID() });
  const issue = ({ sub, sid, tv }) => ({
    access: sign({ sub, sid, tv, token_use: 'access' }, '15m'),
    refresh: sign({ sub, sid, tv, token_use: 'refresh' }, '14d'),
  });
  const signedIn = requireToken(guard, { claims: { token_use: 'access' } });
  const app = express().use(express.json({ limit: '8kb' }));

  app.post('/signup', needs('name', 'password'), async ({ body }, response) => {
    response.sendStatus((await createAccount(body.name, body.password)) ? 201 : 409);
  });

  app.post('/login', needs('name', 'password'), async ({ body }, response) => {
    // The version first: if the password changes while the hash is checked, the tokens are stale.
    const tv = await guard.getVersion(body.name);
    if (!(await passwordMatches(body.name, body.password))) return response.sendStatus(401);
    if (await guard.isBanned(body.name)) return response.sendStatus(403);
    response.json(issue({ sub: body.name, sid: randomUUID(), tv }));
  });

  app.post('/refresh', needs('refresh'), async ({ body }, response) => {
    // A replay ends the session. A few `graceSeconds` would excuse parallel tabs.
    const { status, claims } = await guard.consume(body.refresh, {
      claims: { token_use: 'refresh' },
    });
    if (status !== 'valid') return response.sendStatus(status === 'unavailable' ? 503 : 401);
    // `tv` and `sid` are copied, never read anew, so a bump or logout just now ends these too.
    response.json(issue(claims));
  });

  app.get('/me', signedIn, (request, response) => {
    response.json({ name: request.jwt.claims.sub });
  });

  app.post('/logout', signedIn, async (request, response) => {
    await guard.revoke(request.jwt.token, { session: true });
    response.sendStatus(204);
  });

  app.post('/password', signedIn, needs('password'), async (request, response) => {
    // The reverse of the login's order: the hash first, then the version.
    await setPassword(request.jwt.claims.sub, request.body.password);
    await guard.bumpVersion(request.jwt.claims.sub);
    response.sendStatus(204);
  });

  return app.use((error, request, response, next) =>
    error.isOutage ? response.sendStatus(503) : next(error),
  );
}
