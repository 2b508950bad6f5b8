// Writes through restarts, stalls and failovers.

import assert from 'node:assert/strict';
import { describe, it, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis as Redis5 } from 'ioredis5';
import { createClient as createClient5 } from 'redis5';
import { guardOn, LIBRARIES, type Library, serverFor } from './support/clients.js';
import { relayTo } from './support/relay.js';
import { HOST, type Server } from './support/server.js';
import { token } from './support/tokens.js';
import { expectOutcome, untilOutcome } from './support/verdicts.js';
import { until } from './support/wait.js';

const ignore = (): void => undefined;

const OLDER: Library[] = [
  {
    name: 'node-redis 5',
    async connect(port) {
      const client = await createClient5({ url: `redis://${HOST}:${port}` })
        .on('error', ignore)
        .connect();
      return { client, close: () => client.destroy() };
    },
  },
  {
    name: 'ioredis 5',
    connect(port) {
      const client = new Redis5(port, HOST).on('error', ignore);
      return Promise.resolve({ client, close: () => client.disconnect() });
    },
  },
];

async function pair(t: TestContext): Promise<[primary: Server, replica: Server]> {
  const primary = await serverFor(t, 'repl-diskless-sync-delay 0');
  const replica = await serverFor(t, `replicaof ${HOST} ${primary.port}`);
  await replica.untilInStep();
  await until('the primary counts it', async () => (await primary.call('WAIT', 1, 100)) === 1);
  return [primary, replica];
}

for (const library of [...LIBRARIES, ...OLDER]) {
  describe(`writes on ${library.name}`, () => {
    for (const when of ['before it is sent', 'while it waits for its reply']) {
      it(`never sends a write later that was unavailable, if Redis dies ${when}`, async (t) => {
        const server = await serverFor(t);
        const guard = await guardOn(t, library, server, { timeoutMs: 300 });
        const refresh = token();
        if (when === 'before it is sent') await server.kill().then(() => sleep(100));
        else server.freeze();
        assert.equal((await guard.consume(refresh)).status, 'unavailable');
        await server.kill();
        await server.run();
        await untilOutcome(guard, token(), 'redis');
        assert.equal(await server.info('commandstats', 'cmdstat_jwt.consume:calls='), 0);
        assert.equal((await guard.consume(refresh)).status, 'valid');
      });
    }

    it('lets two tabs refresh, and a retry after a stall', async (t) => {
      const server = await serverFor(t);
      const guard = await guardOn(t, library, server, { timeoutMs: 500 });
      const refresh = token({ sid: 'phone' });
      server.freeze();
      assert.equal((await guard.refresh(refresh)).status, 'unavailable');
      server.thaw();
      const tabs = await Promise.all([guard.refresh(refresh), guard.refresh(refresh)]);
      assert.deepEqual(
        tabs.map(({ status }) => status),
        ['valid', 'valid'],
      );
      await expectOutcome(guard, token({ sid: 'phone' }), 'redis');
      assert.equal((await guard.refresh(refresh, { graceSeconds: 0 })).status, 'reused');
    });

    it('repeats a write that no replica confirms, and then reports an outage', async (t) => {
      const [primary, replica] = await pair(t);
      const guard = await guardOn(t, library, primary);
      await guard.revoke(token());
      await replica.kill();
      await until(
        'it has left',
        async () => (await primary.info('replication', 'connected_slaves:')) === 0,
      );
      await assert.rejects(guard.revoke(token()), { code: 'JWTUNCONFIRMED', isOutage: true });
      assert.ok((await primary.info('jwt', 'jwt_unconfirmed:')) > 1);
    });

    it('leaves a demoted server behind one address', async (t) => {
      const [old, promoted] = await pair(t);
      const relay = await relayTo(t, old);
      const [guard, revoked] = [await guardOn(t, library, relay), token()];
      await promoted.call('REPLICAOF', 'NO', 'ONE');
      await old.call('REPLICAOF', HOST, promoted.port);
      relay.redirect(promoted);
      await guard.revoke(revoked);
      assert.equal(await promoted.call('JWT.ISREVOKED', revoked), 1);
    });
  });
}
