import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { JwtService } from '@nestjs/jwt';
import express from 'express';
import passport from 'passport';
import { ExtractJwt } from 'passport-jwt';
import { Strategy, type VerifiedCallback } from '../src/http/passport.js';
import { guardOn, nodeRedis, serverFor } from './support/clients.js';
import { listenFor } from './support/http.js';
import { now, SECRET, token } from './support/tokens.js';
import { AGELESS, expectOutcome } from './support/verdicts.js';

describe('the Passport strategy', () => {
  it("takes passport-jwt's extractors and verify callback", async (t) => {
    const server = await serverFor(t, 'maxmemory 1gb');
    const guard = await guardOn(t, nodeRedis(3), server, AGELESS);
    const jwtFromRequest = ExtractJwt.fromUrlQueryParameter('token');
    const verify = (
      request: express.Request,
      claims: { sub: string },
      done: VerifiedCallback,
    ): void => {
      if (claims.sub === 'broken') throw new Error('no database');
      done(null, claims.sub !== 'unknown' && Object.assign(claims, { path: request.path }));
    };
    const options = { guard, jwtFromRequest, passReqToCallback: true, scope: 'read' };
    const own = new passport.Passport().use(new Strategy(options, verify));
    const signedIn = own.authenticate('jwt', { session: false }) as express.RequestHandler;
    const app = express()
      .set('env', 'test')
      .use(signedIn, (request, response) => response.json(request.user));
    const origin = await listenFor(t, app);
    const get = (claims: object): Promise<Response> =>
      fetch(`${origin}/me?token=${token({ scope: 'read', ...claims })}`);

    const user = (await (await get({ sub: 'alice' })).json()) as { sub: string; path: string };
    assert.deepEqual([user.sub, user.path], ['alice', '/me']);
    await guard.ban('alice');
    const refusals = [
      { sub: 'alice' },
      { exp: now() - 1 },
      { type: 'refresh' },
      { sub: 'unknown' },
      { scope: '' },
      { sub: 'broken' },
    ];
    const statuses = await Promise.all(refusals.map(async (claims) => (await get(claims)).status));
    assert.deepEqual(statuses, [401, 401, 401, 401, 403, 500]);
    assert.equal((await fetch(origin)).status, 401);
    await server.call('CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru');
    const outage = await get({});
    assert.deepEqual([outage.status, outage.headers.get('retry-after')], [503, '1']);
  });

  it('refuses an option that it would have to ignore', async (t) => {
    const guard = await guardOn(t, nodeRedis(3), await serverFor(t));
    for (const more of [
      { secretOrKey: 'x' },
      { audience: 'api' },
      { guard: {} },
      { refresh: true, origin: 'https://a.example' },
    ]) {
      assert.throws(() => new Strategy({ guard, ...more } as never, () => undefined), TypeError);
    }
  });

  it('accepts what @nestjs/jwt signs with its defaults', async (t) => {
    const guard = await guardOn(t, nodeRedis(3), await serverFor(t));
    await expectOutcome(guard, new JwtService({ secret: SECRET }).sign({ sub: 42 }), 'redis');
  });
});
