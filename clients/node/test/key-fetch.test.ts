// The first token under a key that the server has yet to fetch.

import assert from 'node:assert/strict';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { describe, it, type TestContext } from 'node:test';
import jwt from 'jsonwebtoken';
import type { Guard } from '../src/index.js';
import { guardOn, nodeRedis, serverFor } from './support/clients.js';
import { listenFor } from './support/http.js';
import type { Server } from './support/server.js';
import { logoutToken, token } from './support/tokens.js';
import { CREDULOUS, untilOutcome } from './support/verdicts.js';
import { until } from './support/wait.js';
import { watchOn } from './support/watch.js';

interface Issuer {
  /** Publishes a new key, and signs the claims of `model` with it. */
  signWithNewKey(model: string): string;
  /** How long the key server takes to answer. */
  delayMs: number;
}

async function start(t: TestContext): Promise<[Guard, Issuer, Server]> {
  const keys: object[] = [];
  const issuer: Issuer = {
    delayMs: 0,
    signWithNewKey(model) {
      const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
      const keyid = randomUUID();
      keys.push({ ...publicKey.export({ format: 'jwk' }), kid: keyid });
      const claims = { ...(jwt.decode(model) as object), iss: 'issuer', aud: 'app' };
      return jwt.sign(claims, privateKey, { algorithm: 'ES256', keyid });
    },
  };
  const origin = await listenFor(t, (_, response) => {
    setTimeout(() => response.end(JSON.stringify({ keys })), issuer.delayMs).unref();
  });
  const first = issuer.signWithNewKey(token());
  const server = await serverFor(
    t,
    `jwt.jwks-url ${origin}`,
    'jwt.issuer issuer',
    'jwt.audience app',
  );
  const guard = await guardOn(t, nodeRedis(3), server);
  await untilOutcome(guard, first, 'redis');
  issuer.delayMs = 150;
  return [guard, issuer, server];
}

const CALLS: Record<string, (guard: Guard, presented: string) => Promise<boolean>> = {
  check: async (guard, presented) => (await guard.check(presented)).status === 'valid',
  consume: async (guard, presented) => (await guard.consume(presented)).status === 'valid',
  isRevoked: async (guard, presented) => !(await guard.isRevoked(presented)),
  revoke: (guard, presented) => guard.revoke(presented),
  logout: (guard, presented) => guard.logout(presented),
};

describe('a key fetch', () => {
  for (const [method, succeeds] of Object.entries(CALLS)) {
    it(`is waited out by ${method}`, async (t) => {
      const [guard, issuer] = await start(t);
      const model = method === 'logout' ? logoutToken({}) : token();
      assert.ok(await succeeds(guard, issuer.signWithNewKey(model)));
    });
  }

  it('is waited out by explain', async (t) => {
    const [guard, issuer, server] = await start(t);
    const presented = issuer.signWithNewKey(token());
    // JWT.EXPLAIN changes nothing, so a check has to start the fetch.
    await server.call('JWT.CHECK', presented);
    assert.equal((await guard.explain(presented)).status, 'valid');
  });

  it('is waited out by watch', async (t) => {
    const [guard, issuer, server] = await start(t);
    const refused = await server.info('jwt', 'jwt_checks_unknown_key:');
    const presented = issuer.signWithNewKey(token({ sub: 'alice' }));
    const watch = watchOn(guard, presented);
    await until(
      'a check is refused',
      async () => (await server.info('jwt', 'jwt_checks_unknown_key:')) > refused,
    );
    await untilOutcome(guard, presented, 'redis');
    await server.call('JWT.BAN', 'alice');
    await watch.endsAs('banned');
  });

  it('is given up on if it takes too long', async (t) => {
    const [guard, issuer] = await start(t);
    issuer.delayMs = 60_000;
    const presented = issuer.signWithNewKey(token());
    const watch = watchOn(guard, presented);
    const [plain, withCause] = await Promise.all([
      guard.check(presented),
      guard.check(presented, { withCause: true }),
      assert.rejects(guard.revoke(presented), { code: 'JWTFETCHING', isOutage: true }),
    ]);
    assert.deepEqual([plain.status, plain.cause], ['unknown-key', undefined]);
    assert.deepEqual([withCause.status, withCause.cause], ['unknown-key', 'fetching']);
    assert.equal((await watch.endsAs('unknown-key')).cause, undefined);
  });

  it('that is put off makes a write an outage, and never lets a check fail open', async (t) => {
    const [first, issuer, server] = await start(t);
    // This takes the one fetch that an unknown key may cause for now.
    await first.check(issuer.signWithNewKey(token()));
    const guard = await guardOn(t, nodeRedis(3), server, CREDULOUS);
    const presented = issuer.signWithNewKey(token());
    const { status, cause } = await guard.check(presented, { withCause: true });
    assert.deepEqual([status, cause], ['unknown-key', 'fetch-put-off']);
    await assert.rejects(guard.revoke(presented), { code: 'JWTFETCHPUTOFF', isOutage: true });
  });
});
