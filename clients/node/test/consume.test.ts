import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { guardOn, ioRedis, serverFor } from './support/clients.js';
import { relayTo } from './support/relay.js';
import { token } from './support/tokens.js';
import { expectOutcome } from './support/verdicts.js';
import { until } from './support/wait.js';

describe('consume', () => {
  it("does not take its client's resend for theft, but a second call", async (t) => {
    const server = await serverFor(t);
    const relay = await relayTo(t, server);
    const guard = await guardOn(t, ioRedis(3), relay);
    const refresh = token({ sid: 'phone' });
    relay.hold('commands');
    const verdict = guard.consume(refresh);
    await until('it is spent', async () => (await server.call('JWT.ISREVOKED', refresh)) === 1);
    relay.cut('commands');
    relay.release();
    assert.equal((await verdict).status, 'valid');
    assert.match(String(await server.call('INFO', 'commandstats')), /jwt\.consume:calls=2,/i);
    await expectOutcome(guard, token({ sid: 'phone' }), 'redis');
    assert.equal((await guard.consume(refresh)).status, 'reused');
  });
});
