// Outside a cluster, a failover can leave the commands on one server and the events on another.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { Redis, type RedisOptions } from 'ioredis';
import { Redis as Redis5 } from 'ioredis5';
import type { Guard } from '../src/index.js';
import { guardOn, LIBRARIES, type Library, serverFor } from './support/clients.js';
import { relayTo } from './support/relay.js';
import { PRIMARY_NAME, sentinelFor } from './support/sentinel.js';
import { HOST, type Server } from './support/server.js';
import { token } from './support/tokens.js';
import {
  AGELESS,
  CREDULOUS,
  expectOutcome,
  outcomeOrCode,
  untilOutcome,
  warm,
} from './support/verdicts.js';
import { until } from './support/wait.js';
import { settledWatch } from './support/watch.js';

async function expectRevocationsToReach(guard: Guard, primary: Server): Promise<void> {
  const [own, foreign] = [await warm(guard, token()), await warm(guard, token())];
  await guard.revoke(own);
  await expectOutcome(guard, own, 'revoked');
  assert.equal(await primary.call('JWT.ISREVOKED', own), 1);
  await primary.call('JWT.REVOKE', foreign);
  await untilOutcome(guard, foreign, 'revoked');
}

for (const [version, Client] of [
  [6, Redis],
  [5, Redis5 as unknown as typeof Redis],
] as const) {
  const throughSentinel = (options: Pick<RedisOptions, 'sentinelPassword'> = {}): Library => ({
    name: `ioredis ${version}`,
    connect(port) {
      const sentinels = [{ host: HOST, port }];
      const client = new Client({ sentinels, name: PRIMARY_NAME, ...options });
      client.on('error', () => undefined);
      return Promise.resolve({ client, close: () => client.disconnect() });
    },
  });

  describe(`Sentinel under ioredis ${version}`, () => {
    it('moves the event connection along with the commands', async (t) => {
      const old = await serverFor(t, 'repl-diskless-sync-delay 0');
      const promoted = await serverFor(t, `replicaof ${HOST} ${old.port}`);
      await promoted.untilInStep();
      const sentinel = await sentinelFor(t, old);
      const guard = await guardOn(
        t,
        throughSentinel(),
        { port: Number(sentinel.options.port) },
        AGELESS,
      );
      const earlier = await warm(guard, token());
      const watch = await settledWatch(guard, old, token({ sub: 'alice' }));

      const ask = (word: string): Promise<unknown> => sentinel.call('SENTINEL', word, PRIMARY_NAME);
      await until('the failover starts', async () => (await ask('FAILOVER')) === 'OK');
      await until('the failover ends', async () =>
        String(await ask('GET-MASTER-ADDR-BY-NAME')).endsWith(`,${promoted.port}`),
      );
      // The old primary lives on for some seconds, and so does a subscription to it.
      await old.call('CLIENT', 'KILL', 'TYPE', 'normal');
      await until('the revocation is made', () => guard.revoke(earlier));
      await expectOutcome(guard, earlier, 'revoked');
      await expectRevocationsToReach(guard, promoted);
      await promoted.call('JWT.BAN', 'alice');
      await watch.endsAs('banned');
    });

    it('does not take its refusal of the login for an outage', async (t) => {
      const server = await serverFor(t);
      const sentinel = await sentinelFor(t, server);
      await sentinel.call('ACL', 'SETUSER', 'default', 'resetpass', '>old');
      const library = throughSentinel({ sentinelPassword: 'old' });
      const guard = await guardOn(
        t,
        library,
        { port: Number(sentinel.options.port) },
        { ...CREDULOUS, timeoutMs: 500 },
      );
      await untilOutcome(guard, token(), 'redis');
      await sentinel.call('ACL', 'SETUSER', 'default', 'resetpass', '>new');
      await server.call('CLIENT', 'KILL', 'TYPE', 'normal');
      await until('a refusal', async () =>
        /^(WRONGPASS|NOAUTH)$/.test(await outcomeOrCode(guard, token())),
      );
      await assert.rejects(guard.check(token()), { isOutage: false });
    });
  });
}

for (const library of LIBRARIES) {
  describe(`a proxy that switches servers, under ${library.name}`, () => {
    it('moves the event connection when the commands move first', async (t) => {
      const [old, next] = [await serverFor(t), await serverFor(t)];
      const relay = await relayTo(t, old);
      const guard = await guardOn(t, library, relay, AGELESS);
      const earlier = await warm(guard, token());
      relay.redirect(next);
      relay.cut('commands');
      await until('the revocation is made', () => guard.revoke(earlier));
      await expectOutcome(guard, earlier, 'revoked');
      await expectRevocationsToReach(guard, next);
    });

    it('leaves the cache off while only the events have moved', async (t) => {
      const [old, next] = [await serverFor(t), await serverFor(t)];
      const relay = await relayTo(t, old);
      const guard = await guardOn(t, library, relay, AGELESS);
      const presented = await warm(guard, token());
      const admin = new Redis(next.port, HOST);
      t.after(() => admin.disconnect());
      relay.redirect(next);
      relay.cut('events');
      await until('the guard has tried again and again', async () =>
        /total_connections_received:([6-9]|\d\d)/.test(await admin.info('stats')),
      );
      await expectOutcome(guard, presented, 'redis');
      await expectOutcome(guard, presented, 'redis');

      relay.cut('commands');
      await expectRevocationsToReach(guard, next);
    });

    it('has a cache even if its user may not ask which server it is on', async (t) => {
      const server = await serverFor(t, 'user default on nopass ~* &* +@all -info');
      await expectRevocationsToReach(await guardOn(t, library, server, AGELESS), server);
    });
  });
}
