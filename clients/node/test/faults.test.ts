// What must not be taken for an outage. Each guard here would fail open at the first mistake.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { inspect } from 'node:util';
import { Redis } from 'ioredis';
import { createGuard, GuardError } from '../src/index.js';
import { guardOn, LIBRARIES, serverFor } from './support/clients.js';
import { HOST } from './support/server.js';
import { token } from './support/tokens.js';
import { CREDULOUS, expectOutcome, untilOutcome } from './support/verdicts.js';
import { until } from './support/wait.js';

for (const library of LIBRARIES) {
  describe(`faults on ${library.name}`, () => {
    it('rejects tokens that would upset the connection or the route', async (t) => {
      const server = await serverFor(t, 'proto-max-bulk-len 1mb');
      const guard = await guardOn(t, library, server, { ...CREDULOUS, cache: true });
      const valid = token();
      const texts = ['', '..', `{a}${valid}`, `${valid}\r\nPING`, '\ud800', 'a'.repeat(2 ** 21)];
      for (const bad of [...texts, ` ${valid}`, `Bearer ${valid}`, undefined, 42, [valid]]) {
        await expectOutcome(guard, bad as string, 'malformed');
        await assert.rejects(guard.revoke(bad as string), { code: 'JWTINVALID' });
      }
      await expectOutcome(guard, valid, 'redis');
    });

    it('refuses arguments that are no strings, or too long', async (t) => {
      const guard = await guardOn(t, library, await serverFor(t), CREDULOUS);
      const spread = ['alice', 'REALM', 'shop'] as unknown as string;
      await assert.rejects(guard.bumpVersion(spread), TypeError);
      await assert.rejects(guard.check(token(), { claims: { sub: spread } }), TypeError);
      await assert.rejects(guard.getVersion('a'.repeat(2 ** 21)), RangeError);
      assert.equal(guard.health().breaker, 'closed');
    });

    it("throws on a subject's damaged record, and serves the other subjects", async (t) => {
      const server = await serverFor(t);
      const guard = await guardOn(t, library, server, CREDULOUS);
      await server.call('HSET', 'jwt-subject:alice', 'banned-until', 'tomorrow');
      await server.call('SET', 'jwt-subject:bob', 'no hash');
      for (const [sub, code] of Object.entries({ alice: 'JWTDAMAGED', bob: 'WRONGTYPE' })) {
        await assert.rejects(guard.check(token({ sub })), { code, isOutage: false });
      }
      await expectOutcome(guard, token(), 'redis');
    });

    it('throws once the application has closed its client', async (t) => {
      const { client, close } = await library.connect((await serverFor(t)).port);
      const guard = await createGuard({ client, ...CREDULOUS });
      t.after(() => guard.close());
      close();
      await assert.rejects(guard.check(token()), { code: 'CLOSED', isOutage: false });
    });

    it('throws for as long as the server refuses the login', async (t) => {
      const server = await serverFor(t);
      const guard = await guardOn(t, library, server, { ...CREDULOUS, timeoutMs: 100 });
      const admin = new Redis(server.port, HOST);
      t.after(() => admin.disconnect());
      await admin.config('SET', 'requirepass', 'rotated');
      await admin.call('CLIENT', 'KILL', 'TYPE', 'normal');
      const isRefused = (): Promise<boolean> =>
        guard.check(token()).then(
          () => false,
          (error: unknown) => error instanceof GuardError && error.code === 'NOAUTH',
        );
      const logins = async (): Promise<number> =>
        Number(/total_connections_received:(\d+)/.exec(await admin.info('stats'))?.[1]);
      await until('the first refusal', isRefused);
      const earlier = await logins();
      await until('the client has backed off', async () => {
        assert.ok(await isRefused());
        return (await logins()) >= earlier + 3;
      });
      await admin.config('SET', 'requirepass', '');
      await until('the login works', async () => !(await isRefused()));
      await untilOutcome(guard, token(), 'redis');
    });

    it('throws on misuse, without the token in the error', async (t) => {
      const server = await serverFor(t, 'enable-module-command yes');
      const guard = await guardOn(t, library, server, CREDULOUS);
      const presented = token();
      const failure = (code: string) => (error: { code: string }) =>
        error.code === code && !inspect(error, { depth: null }).includes(presented.slice(0, 20));

      await assert.rejects(guard.check(presented, { realm: 'typo' }), failure('ERR'));
      await server.call('ACL', 'SETUSER', 'default', '-@all', '+@connection', '+@admin', '+info');
      await assert.rejects(guard.check(presented), failure('NOPERM'));
      // The module stays while a connection's last command is one of its own.
      await server.call('CLIENT', 'KILL', 'TYPE', 'normal');
      await until(
        'the unload',
        async () => (await server.call('MODULE', 'UNLOAD', 'jwt')) === 'OK',
      );
      await assert.rejects(guard.check(presented), failure('ERR'));
      assert.equal(guard.health().breaker, 'closed');
    });
  });
}
