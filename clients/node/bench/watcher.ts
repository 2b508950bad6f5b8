// The other process: checks a token again and again, and reports when it is first refused.

import { setImmediate as turn } from 'node:timers/promises';
import { createClient } from 'redis';
import { createGuard, type Guard } from '../src/index.js';
import { HOST } from '../test/support/server.js';

const port = Number(process.argv[2]);
const client = await createClient({ socket: { host: HOST, port } }).connect();
const guards = {
  cached: await createGuard({ client, cache: true, timeoutMs: 10_000 }),
  uncached: await createGuard({ client, timeoutMs: 10_000 }),
};

async function watch(guard: Guard, token: string): Promise<void> {
  let { status } = await guard.check(token);
  process.send?.('watching');
  while (status === 'valid') {
    await turn();
    ({ status } = await guard.check(token));
  }
  if (status !== 'revoked') throw new Error(`the token is ${status}`);
  process.send?.(String(process.hrtime.bigint()));
}

process.on('message', ([mode, token]: [keyof typeof guards, string]) => {
  void watch(guards[mode], token);
});
process.on('disconnect', () => process.exit());
process.send?.('ready');
