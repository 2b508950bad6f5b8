// Blocks and losses, and the manual's recipes against a provider that goes on signing.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { Browser } from './support/browser.js';
import {
  NEWEST_CLUSTER_LIBRARIES,
  guardOn,
  LIBRARIES,
  nodeRedis,
  serverFor,
} from './support/clients.js';
import { startCluster, subjectOn } from './support/cluster.js';
import { API, OidcProvider } from './support/oidc.js';
import { paste } from './support/program.js';
import { REPOSITORY } from './support/server.js';
import { now, signText, token } from './support/tokens.js';
import { AGELESS, expectOutcome, untilOutcome, warm } from './support/verdicts.js';
import { until } from './support/wait.js';
import { EVENTS_ONLY, settledWatch } from './support/watch.js';

for (const library of LIBRARIES) {
  describe(`incidents on ${library.name}`, () => {
    it('blocks a tenant, and lifts that', async (t) => {
      const guard = await guardOn(t, library, await serverFor(t), AGELESS);
      const claim = { tenant: 'acme' };
      const [old, other] = [await warm(guard, token(claim)), await warm(guard, token())];
      await assert.rejects(guard.block({ claim: { tenant_id: 'acme' } }), { code: 'JWTNOEFFECT' });
      assert.deepEqual(
        [await guard.block({ claim, seconds: 60 }), await guard.block({ claim })],
        [true, false],
      );
      assert.equal((await guard.check(old, { withCause: true })).cause, 'blocked');
      await expectOutcome(guard, other, 'cache');
      const listed = (await guard.blocks()).map((it) => [it.realm, it.claim, it.value, it.until]);
      assert.deepEqual(listed, [['default', 'tenant', 'acme', null]]);
      assert.deepEqual(
        [await guard.unblock({ claim }), await guard.unblock({ claim })],
        [true, false],
      );
      await expectOutcome(guard, token({ ...claim, iat: now() + 2 }), 'redis');
    });

    it('drops its cache and ends its watches at a loss', async (t) => {
      const server = await serverFor(t);
      const cached = await guardOn(t, library, server, AGELESS);
      const watching = await guardOn(t, library, server, EVENTS_ONLY);
      const earlier = await warm(cached, token({ iat: now() - 5 }));
      await cached.bumpVersion('someone');
      const watch = await settledWatch(watching, server, earlier, { withCause: true });
      await server.call('FLUSHALL');
      assert.equal((await watch.endsAs('revoked')).cause, 'lost');
      await untilOutcome(cached, earlier, 'revoked');
      assert.deepEqual([await cached.adopt(), await cached.adopt()], [true, false]);
      await expectOutcome(cached, earlier, 'redis');
    });

    it('throws for a ban that reaches no token, which is written all the same', async (t) => {
      const guard = await guardOn(t, library, await serverFor(t));
      await expectOutcome(guard, token({ sub: undefined }), 'redis');
      await assert.rejects(guard.ban(42), { code: 'JWTNOEFFECT', isOutage: false });
      assert.equal(await guard.isBanned('42'), true);
    });

    it('keeps a large number exact, so that no neighbour is logged out', async (t) => {
      const guard = await guardOn(t, library, await serverFor(t), AGELESS);
      const of = (sub: string): string => signText(`{"sub":${sub},"iat":${now() - 5}.123456789}`);
      const [hers, neighbours] = [of('9007199254740993'), of('9007199254740992')];
      const { claims } = await guard.check(await warm(guard, hers));
      assert.deepEqual([claims?.sub, typeof claims?.iat], ['9007199254740993', 'number']);
      await guard.bumpVersion(String(claims?.sub));
      await expectOutcome(guard, hers, 'stale-version');
      await expectOutcome(guard, neighbours, 'redis');
      await assert.rejects(guard.bumpVersion(2 ** 53), TypeError);
      assert.equal(await guard.getVersion(9007199254740993n), 1);
    });
  });
}

describe('a block in a cluster', () => {
  for (const library of NEWEST_CLUSTER_LIBRARIES) {
    it(`reaches every slot through ${library.name}`, async (t) => {
      const shards = await startCluster();
      t.after(() => Promise.all(shards.map((shard) => shard.stop())));
      const [guard, claim] = [await guardOn(t, library, shards[0]), { tenant: 'acme' }];
      // One shard has seen the claim, and another has not.
      await expectOutcome(guard, token({ sub: subjectOn(0) }), 'redis');
      await expectOutcome(guard, token({ sub: subjectOn(1), ...claim }), 'redis');
      assert.equal(await guard.block({ claim }), true);
      assert.equal(await paste(shards[0], 'redis-jwt status'), 0);
      assert.equal((await guard.blocks()).length, 1);
      const later = [0, 1, 2].map((n) => token({ sub: subjectOn(n), ...claim, iat: now() + 50 }));
      for (const one of later) await expectOutcome(guard, one, 'revoked');
      assert.equal(await guard.unblock({ claim }), true);
      for (const one of later) await expectOutcome(guard, one, 'redis');
    });
  }
});

describe("the manual's recipes", () => {
  it('shut out a user, a tenant and a key, though oidc-provider signs anew', async (t) => {
    const tenantOf = (user: string): string => (user === 'bob' ? 'acme' : 'other');
    const options = { appOrigin: 'http://127.0.0.1:1', sidInAccessTokens: false, tenantOf };
    const provider = await OidcProvider.start(t, options);
    const settings = [
      `jwks-url ${provider.issuer}/jwks`,
      `issuer ${provider.issuer}`,
      `audience ${API}`,
    ];
    const server = await serverFor(t, ...settings.map((setting) => `jwt.${setting}`));
    const guard = await guardOn(t, nodeRedis(3), server, AGELESS);
    const logIn = (user: string): Promise<string> => provider.logIn(new Browser(), user);
    const recipes = readFileSync(join(REPOSITORY, 'docs/recipes.md'), 'utf8').split('\n## ');

    for (const [title, user, status] of [
      ['Offboarding', 'alice', 'banned'],
      ['A suspended tenant', 'bob', 'revoked'],
      ['A leaked signing key', 'carol', 'revoked'],
    ] as const) {
      const old = await warm(guard, await logIn(user));
      writeFileSync(join(server.directory, 'token.txt'), old);
      const { kid } = await guard.explain(old);
      const lines = recipes.find((text) => text.startsWith(title))?.match(/^redis-jwt .*/gm) ?? [];
      for (const line of lines)
        assert.equal(await paste(server, line.replace('2026-01', kid ?? '')), 0);
      await untilOutcome(guard, old, status);
      const second = now();
      await until('the next second', () => now() > second);
      await expectOutcome(guard, await logIn(user), status);
    }
    provider.rotateKey();
    await expectOutcome(guard, await logIn('carol'), 'redis');
  });
});
