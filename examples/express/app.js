import { randomUUID } from 'node:crypto';
import express from 'express';
import jwt from 'jsonwebtoken';
import { requireToken } from 'redis-jwt-guard/express';
import { createAccount, passwordMatches, setPassword } from './accounts.js';

const REFRESH_SECONDS = 14 * 24 * 3600;
const MAX_DEVICES = 5;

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
    refresh: sign({ sub, sid, tv, token_use: 'refresh' }, REFRESH_SECONDS),
  });
  const signedIn = requireToken(guard);
  const app = express().use(express.json({ limit: '8kb' }));

  app.post('/signup', needs('name', 'password'), async ({ body }, response) => {
    response.sendStatus((await createAccount(body.name, body.password)) ? 201 : 409);
  });

  app.post('/login', needs('name', 'password'), async ({ body, headers }, response) => {
    // The version first: if the password changes while the hash is checked, no session starts.
    const version = await guard.getVersion(body.name);
    if (!(await passwordMatches(body.name, body.password))) return response.sendStatus(401);
    const sid = randomUUID();
    const login = await guard.startSession(body.name, sid, {
      version,
      max: MAX_DEVICES,
      // A device leaves the list when its last refresh token has expired.
      idleSeconds: REFRESH_SECONDS,
      info: headers['user-agent']?.slice(0, 200),
    });
    if (login.status !== 'started')
      return response.sendStatus(login.status === 'banned' ? 403 : 401);
    response.json(issue({ sub: body.name, sid, tv: login.version }));
  });

  app.post('/refresh', needs('refresh'), async ({ body }, response) => {
    // Parallel tabs both go on. A replay after 30 seconds ends the session.
    const { status, claims } = await guard.refresh(body.refresh);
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

  app.get('/devices', signedIn, async (request, response) => {
    const { sub, sid } = request.jwt.claims;
    const sessions = await guard.sessions(sub);
    response.json(sessions.map((device) => ({ ...device, current: device.session === sid })));
  });

  app.delete('/devices/:session', signedIn, async (request, response) => {
    const { sub } = request.jwt.claims;
    // The caller chose the id. Without `owned`, it could end another user's session.
    const hasEnded = await guard.endSession(sub, request.params.session, { owned: true, by: sub });
    response.sendStatus(hasEnded ? 204 : 404);
  });

  app.post('/logout-others', signedIn, async (request, response) => {
    const { sub, sid } = request.jwt.claims;
    response.json({ ended: await guard.endOthers(sub, sid, { by: sub }) });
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
