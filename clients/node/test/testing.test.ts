import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { startTestServer } from '../src/testing.js';
import { guardOn, nodeRedis } from './support/clients.js';
import { now, SECRET, token } from './support/tokens.js';
import { expectOutcome } from './support/verdicts.js';

describe('the testing helper', () => {
  it('leaves nothing of one test for the next', async (t) => {
    const redis = await startTestServer({
      secret: SECRET,
      settings: { 'subject-claim': 'user id' },
    });
    t.after(redis.stop);
    const guard = await guardOn(t, nodeRedis(3), redis);
    const earlier = token({ 'user id': 7, iat: now() - 60 });
    await expectOutcome(guard, token({ 'user id': 7, iat: now() + 50 }), 'redis');
    await guard.ban(7);
    await expectOutcome(guard, earlier, 'banned');

    await redis.reset();
    await expectOutcome(guard, earlier, 'redis');
    await guard.revokeAll();
    await expectOutcome(guard, token({ iat: now() + 2 }), 'redis');
  });

  it('says how to install what is missing, and why a server did not start', async () => {
    await assert.rejects(
      startTestServer({ settings: { leeway: 'soon' } }),
      /did not start.*leeway/s,
    );
    for (const [name, cure] of [
      ['JWT_TEST_MODULE', /make install/],
      ['JWT_TEST_SERVER', /apt install/],
    ] as const) {
      const environment = process.env;
      process.env = { ...environment, [name]: '/nonexistent' };
      await assert.rejects(startTestServer(), cure).finally(() => (process.env = environment));
    }
  });
});
