import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import type { Guard } from '../src/index.js';
import { guardOn, nodeRedis, serverFor } from './support/clients.js';
import { logoutToken, token } from './support/tokens.js';
import { AGELESS, outcome, warm } from './support/verdicts.js';

type Method = Exclude<keyof Guard, 'health' | 'close' | 'watch'>;

const WRONG_DEMANDS = [
  ...['', 'read write', [], ['read', 7], new Array(1), new Set(['read']), null].map((scope) => ({
    scope,
  })),
  ...['', [], [''], true].map((noClaim) => ({ noClaim })),
  ...[{}, ['admin'], { role: 'admin' }, { role: [] }, { role: [7] }, { '': ['a'] }].map(
    (anyOf) => ({ anyOf }),
  ),
  { scopes: ['read'] },
];

/** Each method's arguments before its options, and options that are wrong for it in particular. */
const CALLS: Record<Method, [leading: unknown[], ...wrong: object[]]> = {
  check: [
    [token()],
    { audience: 'billing' },
    { claims: ['admin'] },
    { claims: null },
    { typ: 1 },
    { withCause: 'yes' },
    { by: 'support' },
    ...WRONG_DEMANDS,
  ],
  consume: [
    [token()],
    { grace: 5 },
    { graceSeconds: '5' },
    { onReuse: true },
    { claims: 'a' },
    ...WRONG_DEMANDS,
  ],
  refresh: [[token()], { grace: 5 }, { graceSeconds: null }],
  prove: [[token(), 'proof', 'GET', 'https://a.example/'], { origin: 'https://a.example' }],
  block: [[], { claims: { tenant: 'acme' } }, { claim: {} }, { key: 7 }, { seconds: '1h' }],
  unblock: [[], { claim: { tenant: 7 } }, { seconds: 60 }],
  blocks: [[], { by: 'support' }],
  adopt: [[], { force: true }],
  explain: [
    [token()],
    { claim: { role: 'admin' } },
    { claims: { tv: 0 } },
    { withCause: true },
    ...WRONG_DEMANDS,
  ],
  revoke: [[token()], { sessions: true }, { session: 'phone' }],
  isRevoked: [[token()], { session: true }],
  logout: [[logoutToken({})], { audience: 'app' }],
  getVersion: [['alice']],
  bumpVersion: [['alice'], { seconds: 60 }],
  setVersion: [['alice', 3]],
  ban: [['alice'], { ex: 60 }, { seconds: null }, { seconds: '1h' }],
  isBanned: [['alice']],
  unban: [['alice']],
  revokeId: [['alice', 'one'], { exat: 1 }, { exp: new Date() }],
  revokeAll: [
    [],
    { claims: { tenant: 'acme' } },
    { before: new Date() },
    ...[{}, { tenant: undefined }, { tenant: 7 }, { a: 'x', b: 'y' }, ['tenant'], 'acme', null].map(
      (claim) => ({ claim }),
    ),
  ],
  startSession: [['alice', 'phone'], { idle: 60 }, { max: '3' }, { version: null }, { info: {} }],
  sessions: [['alice'], { by: 'support' }],
  endSession: [['alice', 'phone'], { own: true }, { owned: 1 }],
  endOthers: [['alice', 'phone'], { owned: true }],
  history: [['alice'], { count: '5' }, { limit: 5 }],
  forget: [['alice']],
  serverHealth: [[]],
};

const WRONG_FOR_ALL: unknown[] = [
  { relam: 'shop' },
  { realm: 7 },
  { by: 7 },
  { reason: ['theft'] },
  { toString: 'a' },
  'shop',
  60,
  null,
  [],
];

describe('the options of a call', () => {
  for (const [method, [leading, ...wrong]] of Object.entries(CALLS)) {
    it(`${method} refuses unknown names and wrong types, and writes nothing`, async (t) => {
      const server = await serverFor(t);
      const guard = await guardOn(t, nodeRedis(3), server);
      const call = guard[method as Method].bind(guard) as (...all: unknown[]) => Promise<unknown>;
      for (const options of [...wrong, ...WRONG_FOR_ALL]) {
        await assert.rejects(call(...leading, options), { name: 'TypeError', message: /option/ });
      }
      assert.equal(await server.call('DBSIZE'), 0);
    });
  }

  it('are checked before the cache answers, and may be undefined', async (t) => {
    const guard = await guardOn(t, nodeRedis(3), await serverFor(t), AGELESS);
    const presented = await warm(guard, token());
    await assert.rejects(guard.check(presented, { audience: 'billing' } as object), TypeError);
    assert.equal(await outcome(guard, presented, { typ: undefined, claims: undefined }), 'cache');
  });
});
