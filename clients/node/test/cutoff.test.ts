import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import slotOf from 'cluster-key-slot';
import { CLUSTER_LIBRARIES, guardOn, LIBRARIES, serverFor } from './support/clients.js';
import { type Shards, startCluster, subjectOn } from './support/cluster.js';
import { now, token } from './support/tokens.js';
import { AGELESS, expectOutcome, outcome, untilOutcome, warm } from './support/verdicts.js';

const SLOTS = 16_384;

for (const library of LIBRARIES) {
  describe(`revokeAll on ${library.name}`, () => {
    it('ends the tokens with a claim up to a moment, and never moves back', async (t) => {
      const guard = await guardOn(t, library, await serverFor(t), AGELESS);
      const [claim, moment] = [{ tenant: 'acme' }, now() - 10];
      const covered = await warm(guard, token({ ...claim, iat: moment }));
      const bystander = await warm(guard, token({ tenant: 'other', iat: moment }));
      assert.equal(await guard.revokeAll({ claim, before: moment }), moment);
      await expectOutcome(guard, covered, 'revoked');
      await expectOutcome(guard, bystander, 'cache');
      await expectOutcome(guard, token({ ...claim, iat: moment + 1 }), 'redis');
      assert.equal(await guard.revokeAll({ claim, before: moment - 5 }), moment);
    });

    it("ends the guard's realm, or every realm", async (t) => {
      const guard = await guardOn(t, library, await serverFor(t), { ...AGELESS, realm: 'shop' });
      const presented = await warm(guard, token({ iss: 'shop' }));
      await guard.revokeAll();
      await expectOutcome(guard, presented, 'revoked');
      assert.equal(await outcome(guard, presented, { realm: 'default' }), 'redis');
      await guard.revokeAll({ realm: '*' });
      assert.equal(await outcome(guard, presented, { realm: 'default' }), 'revoked');
    });
  });
}

for (const library of CLUSTER_LIBRARIES) {
  describe(`revokeAll on ${library.name}`, () => {
    let shards: Shards;
    before(async () => {
      shards = await startCluster();
      for (const shard of shards) await shard.call('CONFIG', 'SET', 'jwt.audit-retention', 3600);
    });
    after(() => Promise.all(shards.map((shard) => shard.stop())));

    const flush = (): Promise<unknown> =>
      Promise.all(shards.map((shard) => shard.call('FLUSHALL')));

    /** How many slots have each cutoff on all realms. */
    async function slotsByCutoff(): Promise<Record<string, number>> {
      const script = `#!lua flags=allow-cross-slot-keys
        local cutoffs = redis.call('KEYS', 'jwt-shared-cutoffs:*')
        for index, key in ipairs(cutoffs) do cutoffs[index] = redis.call('HGET', key, 'tokens') end
        return cutoffs`;
      const counts: Record<string, number> = {};
      for (const shard of shards) {
        for (const stored of (await shard.call('EVAL', script, 0)) as string[]) {
          const cutoff = parseInt(stored);
          counts[cutoff] = (counts[cutoff] ?? 0) + 1;
        }
      }
      return counts;
    }

    it("gives every slot one moment of the server's clock, and records it once", async (t) => {
      t.after(flush);
      const guard = await guardOn(t, library, shards[0], AGELESS);
      const tokens = [0, 1, 2].map((index) => token({ sub: subjectOn(index) }));
      for (const presented of tokens) await warm(guard, presented);
      const realNow = Date.now.bind(Date);
      t.mock.method(Date, 'now', () => realNow() - 3_600_000);

      const cutoff = await guard.revokeAll({ realm: '*', reason: 'leak' });
      for (const presented of tokens) await expectOutcome(guard, presented, 'revoked');
      assert.equal(await guard.revokeAll({ realm: '*', before: cutoff }), cutoff);
      assert.deepEqual(await slotsByCutoff(), { [cutoff]: SLOTS });
      const [stream, ...others] = (await shards[0].call('KEYS', 'jwt-audit*')) as string[];
      assert.deepEqual([await shards[0].call('XLEN', stream ?? ''), others], [1, []]);
    });

    it("drops a verdict that another guard cached between two slots' events", async (t) => {
      t.after(flush);
      const guard = await guardOn(t, library, shards[0], AGELESS);
      const [first, second] = [subjectOn(0), subjectOn(2)];
      const tokens = [await warm(guard, token({ sub: first })), token({ sub: second })] as const;
      const words = ['BEFORE', now()];
      await shards[0].call('JWT.REVOKEALL', `{${first}}`, ...words);
      await untilOutcome(guard, tokens[0], 'revoked');
      await warm(guard, tokens[1]);
      await shards[2].call('JWT.REVOKEALL', `{${second}}`, ...words);
      await untilOutcome(guard, tokens[1], 'revoked');
    });

    it('refuses a wrong call after one command', async (t) => {
      const guard = await guardOn(t, library, shards[0]);
      await shards[0].call('CONFIG', 'RESETSTAT');
      await assert.rejects(guard.revokeAll({ before: Date.now() }), {
        code: 'ERR',
        message: /unix seconds/,
      });
      assert.equal(await shards[0].info('commandstats', 'cmdstat_jwt.revokeall:calls='), 1);
    });

    it('waits for a slot that is moving, and follows it', async (t) => {
      t.after(flush);
      const guard = await guardOn(t, library, shards[0]);
      const [source, target] = shards;
      const sub = subjectOn(0);
      const [slot, presented, last] = [slotOf(sub), token({ sub }), token({ sub: subjectOn(2) })];
      const sourceId = String(await source.call('CLUSTER', 'MYID'));
      const targetId = String(await target.call('CLUSTER', 'MYID'));
      await target.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', sourceId);
      await source.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', targetId);
      const finishMove = async (): Promise<void> => {
        await untilOutcome(guard, last, 'revoked');
        for (const shard of [target, source])
          await shard.call('CLUSTER', 'SETSLOT', slot, 'NODE', targetId);
      };
      const [cutoff] = await Promise.all([guard.revokeAll({ realm: '*' }), finishMove()]);
      assert.deepEqual(await slotsByCutoff(), { [cutoff]: SLOTS });
      await expectOutcome(guard, presented, 'revoked');
    });

    it('rejects while a shard is silent, covers the others, and is completed by a repeat', async (t) => {
      t.after(flush);
      // Otherwise a long freeze, on a busy machine, takes the whole cluster down.
      for (const shard of shards)
        await shard.call('CONFIG', 'SET', 'cluster-node-timeout', 600_000);
      const hasty = await guardOn(t, library, shards[1], { timeoutMs: 1000 });
      const [reached, moment] = [token({ sub: subjectOn(2) }), now()];
      await expectOutcome(hasty, reached, 'redis');
      shards[0].freeze();
      const attempt = hasty
        .revokeAll({ realm: '*', before: moment })
        .finally(() => shards[0].thaw());
      await assert.rejects(attempt, { isOutage: true, message: /546\d of 16384 slots/ });
      await expectOutcome(hasty, reached, 'revoked');

      const guard = await guardOn(t, library, shards[0]);
      assert.equal(await guard.revokeAll({ realm: '*', before: moment }), moment);
      assert.deepEqual(await slotsByCutoff(), { [moment]: SLOTS });
    });
  });
}
