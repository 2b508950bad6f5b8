// Tokens and logouts from a real provider, through a real login.

import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { describe, it, type TestContext } from 'node:test';
import jwt from 'jsonwebtoken';
import type { Guard } from '../src/index.js';
import { Browser } from './support/browser.js';
import { guardOn, nodeRedis, serverFor } from './support/clients.js';
import { listenFor } from './support/http.js';
import { API, CLIENT_ID, OidcProvider } from './support/oidc.js';
import type { Server } from './support/server.js';
import { now } from './support/tokens.js';
import { AGELESS, expectOutcome, untilOutcome, warm } from './support/verdicts.js';
import { until } from './support/wait.js';

interface Setup {
  readonly provider: OidcProvider;
  readonly guard: Guard;
  readonly server: Server;
  /** What the guard made of each logout token: its result, or its error. */
  readonly logouts: unknown[];
}

async function start(
  t: TestContext,
  sidInAccessTokens: boolean,
  ...settings: string[]
): Promise<Setup> {
  const logouts: unknown[] = [];
  const appOrigin = await listenFor(t, (request, response) => {
    void text(request)
      .then((form) => guard.logout(new URLSearchParams(form).get('logout_token') ?? ''))
      .catch(String)
      .then((result) => {
        logouts.push(result);
        response.end();
      });
  });
  const provider = await OidcProvider.start(t, { appOrigin, sidInAccessTokens });
  const server = await serverFor(
    t,
    `jwt.jwks-url ${provider.issuer}/jwks`,
    `jwt.issuer ${provider.issuer}`,
    `jwt.audience ${API}`,
    `jwt.logout-audience ${CLIENT_ID}`,
    ...settings,
  );
  const guard = await guardOn(t, nodeRedis(3), server, AGELESS);
  return { provider, guard, server, logouts };
}

const sidOf = (token: string): unknown => jwt.decode(token, { json: true })?.sid;
const kidOf = (token: string): unknown => jwt.decode(token, { complete: true })?.header.kid;

/** A revocation by time covers all of its second. */
function untilNextSecond(): Promise<void> {
  const second = now();
  return until('the next second', () => now() > second);
}

describe('oidc-provider', () => {
  it('without sid in access tokens, a logout ends those of its user', async (t) => {
    const { provider, guard, logouts } = await start(t, false);
    const browser = new Browser();
    const alice = await warm(guard, await provider.logIn(browser, 'alice'));
    const bob = await warm(guard, await provider.logIn(new Browser(), 'bob'));
    assert.equal(sidOf(alice), undefined);

    await provider.logOut(browser);
    assert.deepEqual(logouts, [true]);
    await expectOutcome(guard, alice, 'revoked');
    await expectOutcome(guard, bob, 'cache');

    await untilNextSecond();
    await expectOutcome(guard, await provider.logIn(browser, 'alice'), 'redis');
    await expectOutcome(guard, alice, 'revoked');
  });

  it("with sid in access tokens, a logout ends one device's", async (t) => {
    const { provider, guard, logouts } = await start(t, true);
    const browser = new Browser();
    const phone = await warm(guard, await provider.logIn(browser, 'alice'));
    const laptop = await warm(guard, await provider.logIn(new Browser(), 'alice'));

    await provider.logOut(browser);
    assert.deepEqual(logouts, [true]);
    await expectOutcome(guard, phone, 'revoked');
    await expectOutcome(guard, laptop, 'redis');
    await expectOutcome(guard, await provider.logIn(browser, 'alice'), 'redis');
  });

  it('under unique-sessions no, a new login may have the sid of an ended session', async (t) => {
    const { provider, guard, logouts } = await start(t, true, 'jwt.unique-sessions no');
    const browser = new Browser();
    const first = await warm(guard, await provider.logIn(browser, 'alice'));
    // A logout at the application alone. The provider's session lives on, and keeps its sid.
    await guard.revoke(first, { session: true });

    await untilNextSecond();
    const second = await provider.logIn(browser, 'alice');
    assert.deepEqual([typeof sidOf(second), sidOf(second)], ['string', sidOf(first)]);
    await warm(guard, second);
    await expectOutcome(guard, first, 'revoked');

    await provider.logOut(browser);
    assert.deepEqual(logouts, [true]);
    await expectOutcome(guard, second, 'revoked');
  });

  it('the first token under a new key is valid, and a withdrawn key ends its tokens', async (t) => {
    const { provider, guard, server } = await start(t, false);
    const older = await warm(guard, await provider.logIn(new Browser(), 'alice'));
    provider.rotateKey();
    const newer = await provider.logIn(new Browser(), 'alice');
    assert.notEqual(kidOf(newer), kidOf(older));
    await expectOutcome(guard, newer, 'redis');

    // A change of keys has no event, so it would take maxAgeMs to reach a cache.
    const uncached = await guardOn(t, nodeRedis(3), server);
    await expectOutcome(uncached, older, 'redis');
    provider.withdrawOlderKeys();
    await server.call('JWT.RELOAD');
    await untilOutcome(uncached, older, 'unknown-key');
    await expectOutcome(uncached, newer, 'redis');
  });

  for (const hasSid of [false, true]) {
    it(`a logout token may be the first under a new key, ${hasSid ? 'with' : 'without'} sid in access tokens`, async (t) => {
      const { provider, guard, server, logouts } = await start(t, hasSid);
      const browser = new Browser();
      const access = await warm(guard, await provider.logIn(browser, 'alice'));
      provider.rotateKey();
      await provider.logOut(browser);
      assert.deepEqual(logouts, [true]);
      assert.ok(
        (await server.info('errorstats', 'errorstat_JWTFETCHING:count=')) > 0,
        'it had to wait',
      );
      await expectOutcome(guard, access, 'revoked');
    });
  }
});
