import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import slotOf from 'cluster-key-slot';
import { CLUSTER_LIBRARIES, guardOn } from './support/clients.js';
import {
  type Shards,
  startCluster,
  startReplica,
  subjectOn,
  untilHealthy,
} from './support/cluster.js';
import { forged, signText, token } from './support/tokens.js';
import { AGELESS, CREDULOUS, expectOutcome, untilOutcome, warm } from './support/verdicts.js';
import { settlesAtOnce, until } from './support/wait.js';
import { EVENTS_ONLY, settledWatch } from './support/watch.js';

const ODD_SUBJECTS = ['a{b}c', 'a}b', '{', '{}', '{}{a}', ' zoë 🦀', 'a\r\n\0b', 'x'.repeat(5000)];

for (const library of CLUSTER_LIBRARIES) {
  describe(library.name, () => {
    let shards: Shards;
    before(async () => {
      shards = await startCluster();
    });
    after(() => Promise.all(shards.map((shard) => shard.stop())));

    async function redirections(): Promise<number> {
      const counts = shards.flatMap((shard) =>
        ['MOVED', 'JWTSLOT'].map((code) => shard.info('errorstats', `errorstat_${code}:count=`)),
      );
      return (await Promise.all(counts)).reduce((sum, count) => sum + count);
    }

    it("sends each command straight to its subject's shard", async (t) => {
      const guard = await guardOn(t, library, shards[0]);
      const earlier = await redirections();
      for (const [index, shard] of shards.entries()) {
        const sub = subjectOn(index);
        const presented = token({ sub, jti: 'one' });
        await expectOutcome(guard, presented, 'redis');
        await guard.revoke(presented);
        assert.equal(await shard.call('EXISTS', `jwt-blacklist:{${sub}}one`), 1);
        await expectOutcome(guard, presented, 'revoked');
        assert.equal(await guard.ban(sub), 1);
        await expectOutcome(guard, token({ sub }), 'banned');
      }
      await expectOutcome(guard, token({ sub: undefined }), 'redis');
      await expectOutcome(guard, token({ sub: 42 }), 'redis');
      assert.equal(await redirections(), earlier);
    });

    it("sends the device and audit commands to their subject's shard", async (t) => {
      await shards[2].call('CONFIG', 'SET', 'jwt.audit-retention', 3600);
      const guard = await guardOn(t, library, shards[0], AGELESS);
      const sub = subjectOn(2);
      for (const session of ['phone', 'laptop', 'tablet']) await guard.startSession(sub, session);
      const laptop = await warm(guard, token({ sub, sid: 'laptop' }));
      assert.equal(await guard.endSession(sub, 'tablet', { owned: true }), true);
      assert.equal(await guard.endOthers(sub, 'phone', { by: 'support' }), 1);
      await expectOutcome(guard, laptop, 'revoked');
      assert.deepEqual(
        (await guard.sessions(sub)).map(({ session }) => session),
        ['phone'],
      );
      assert.equal((await guard.history(sub))[0]?.by, 'support');
      assert.equal(await guard.forget(sub), true);
    });

    it('follows a nested subject or id to its shard, and in the cache', async (t) => {
      const nameClaims = (subject: string, id: string): Promise<unknown> =>
        Promise.all(
          shards.map((shard) =>
            shard.call('CONFIG', 'SET', 'jwt.subject-claim', subject, 'jwt.id-claim', id),
          ),
        );
      const paths = { subjectClaim: 'user.id', idClaim: '/ids/0' };
      await nameClaims(paths.subjectClaim, paths.idClaim);
      t.after(() => nameClaims('sub', 'jti'));
      const guard = await guardOn(t, library, shards[0], { ...AGELESS, ...paths });
      const earlier = await redirections();
      for (const [index, shard] of shards.entries()) {
        const id = subjectOn(index);
        const presented = await warm(guard, token({ user: { id } }));
        await shard.call('JWT.BUMPVER', id);
        await untilOutcome(guard, presented, 'stale-version');
        await expectOutcome(guard, token({ ids: [subjectOn(index)] }), 'redis');
      }
      await expectOutcome(guard, token({ user: { id: 42 } }), 'redis');
      assert.equal(await redirections(), earlier);
      await expectOutcome(guard, signText('{"user":{"id":1,"id":2}}'), 'malformed');
    });

    it('learns from the server the tag that it cannot guess', async (t) => {
      const guard = await guardOn(t, library, shards[0], CREDULOUS);
      const nameless = { sub: undefined, jti: undefined };
      for (const claims of [...ODD_SUBJECTS.map((sub) => ({ sub })), { sub: [1] }, nameless]) {
        const presented = token(claims);
        await expectOutcome(guard, presented, 'redis');
        await guard.revoke(presented);
        await expectOutcome(guard, presented, 'revoked');
      }
      const misled = await guardOn(t, library, shards[0], { subjectClaim: 'sid' });
      await expectOutcome(misled, token(), 'redis');
    });

    it('takes no token or subject for an outage', async (t) => {
      const guard = await guardOn(t, library, shards[0], CREDULOUS);
      for (const sub of [...ODD_SUBJECTS, '', '\ud800', '\udc00x']) {
        await expectOutcome(guard, forged({ sub }), 'bad-signature');
        const answer = await guard.getVersion(sub).catch((error: unknown) => error);
        assert.ok(answer === 0 || (answer as { isOutage?: boolean }).isOutage === false, sub);
      }
      await expectOutcome(guard, `{elsewhere}${token()}`, 'malformed');
    });

    it('is healthy only if every primary is', async (t) => {
      const guard = await guardOn(t, library, shards[0]);
      for (const shard of shards) {
        await shard.call('CONFIG', 'SET', 'maxmemory', '1gb', 'maxmemory-policy', 'allkeys-lru');
        const { detail } = await guard
          .serverHealth()
          .finally(() =>
            shard.call('CONFIG', 'SET', 'maxmemory', 0, 'maxmemory-policy', 'noeviction'),
          );
        assert.match(detail ?? '', new RegExp(`^JWTUNAVAILABLE .*:${shard.port}`));
      }
      assert.deepEqual(await guard.serverHealth(), { status: 'ok' });
    });

    it('is unhealthy for as long as a primary is down', async (t) => {
      const guard = await guardOn(t, library, shards[0], { timeoutMs: 400 });
      assert.equal((await guard.serverHealth()).status, 'ok');
      await shards[2].kill();
      // By the second call, ioredis has dropped the node from its list.
      const whileDown = [await guard.serverHealth(), await guard.serverHealth()];
      await shards[2].run();
      await untilHealthy(shards);
      assert.deepEqual(
        whileDown.map(({ status }) => status),
        ['unavailable', 'unavailable'],
      );
      await until('it is healthy', async () => (await guard.serverHealth()).status === 'ok');
    });

    it('hears the events of every shard', async (t) => {
      const guard = await guardOn(t, library, shards[0], AGELESS);
      for (const [index, shard] of shards.entries()) {
        const sub = subjectOn(index);
        const presented = await warm(guard, token({ sub }));
        await shard.call('JWT.BUMPVER', sub);
        await untilOutcome(guard, presented, 'stale-version');
      }
    });

    it('ends a watch on every shard', async (t) => {
      const guard = await guardOn(t, library, shards[0], EVENTS_ONLY);
      for (const [index, shard] of shards.entries()) {
        const sub = subjectOn(index);
        const watch = await settledWatch(guard, shard, token({ sub }));
        await shard.call('JWT.BAN', sub);
        await watch.endsAs('banned');
      }
    });

    for (const [fail, mend] of [
      ['freeze', 'thaw'],
      ['kill', 'run'],
    ] as const) {
      it(`confines an outage to its shard: ${fail}`, async (t) => {
        const guard = await guardOn(t, library, shards[0], { ...AGELESS, timeoutMs: 400 });
        const [stranded, served] = [token({ sub: subjectOn(2) }), token({ sub: subjectOn(1) })];
        await warm(guard, stranded);
        await shards[2][fail]();
        await until('the breaker opens', async () => {
          await guard.check(stranded);
          return guard.health().breaker === 'open';
        });
        assert.ok(await settlesAtOnce(expectOutcome(guard, stranded, 'unavailable')));
        assert.equal((await guard.check(served)).status, 'valid');

        await shards[2][mend]();
        await untilHealthy(shards);
        // The killed shard has lost what it held.
        if (fail === 'kill') await (await guardOn(t, library, shards[0])).adopt();
        await warm(guard, stranded);
        await until('one event connection is left', async () => {
          const [, listeners] = (await shards[1].call(
            'PUBSUB',
            'NUMSUB',
            'jwt-events',
          )) as unknown[];
          return listeners === 1;
        });
      });
    }

    it('is unavailable for a slot while it moves, and follows it afterwards', async (t) => {
      const guard = await guardOn(t, library, shards[0]);
      const [source, target] = shards;
      const sub = subjectOn(0);
      const [slot, presented] = [slotOf(sub), token({ sub })];
      const sourceId = String(await source.call('CLUSTER', 'MYID'));
      const targetId = String(await target.call('CLUSTER', 'MYID'));
      await target.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', sourceId);
      await source.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', targetId);
      await expectOutcome(guard, presented, 'unavailable');
      assert.equal(guard.health().breaker, 'closed');

      for (const shard of [target, source]) {
        await shard.call('CLUSTER', 'SETSLOT', slot, 'NODE', targetId);
      }
      await expectOutcome(guard, presented, 'redis');
    });

    for (const [index, fail] of [
      [2, 'kill'],
      [1, 'freeze'],
    ] as const) {
      it(`follows a failover, with its events: ${fail}`, async (t) => {
        const replica = await startReplica(shards, shards[index]);
        const guard = await guardOn(t, library, shards[0], { ...AGELESS, timeoutMs: 400 });
        const [sub, old] = [subjectOn(index), shards[index]];
        shards[index] = replica;
        t.after(() => old.stop());
        await warm(guard, token({ sub }));
        const watch = await settledWatch(guard, old, token({ sub }));
        await old[fail]();
        await replica.call('CLUSTER', 'FAILOVER', 'TAKEOVER');

        const presented = await warm(guard, token({ sub }));
        await replica.call('JWT.BAN', sub);
        await untilOutcome(guard, presented, 'banned');
        await watch.endsAs('banned');
      });
    }
  });
}
