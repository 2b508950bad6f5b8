// How long a revocation takes to end a verdict that another process has cached.

import { fork } from 'node:child_process';
import { on } from 'node:events';
import { join } from 'node:path';
import type { Guard } from '../src/index.js';
import type { Server } from '../test/support/server.js';
import { token } from '../test/support/tokens.js';
import {
  against,
  interleaved,
  median,
  medianRatio,
  progress,
  quantile,
  type Row,
} from './measure.js';

const ROUNDS = 5;
const SAMPLES = 200;
const TARGET_MS = 10;

export async function benchPropagation(server: Server, guard: Guard): Promise<Row> {
  progress('a revocation on its way to another process');
  const watcher = fork(join(import.meta.dirname, 'watcher.js'), [String(server.port)]);
  const messages = on(watcher, 'message', { close: ['exit'] });
  const next = async (): Promise<string> => ((await messages.next()).value as [string])[0];
  await next();

  const p99 = (mode: 'cached' | 'uncached') => async (): Promise<number> => {
    const delays: number[] = [];
    while (delays.length < SAMPLES) {
      const presented = token();
      watcher.send([mode, presented]);
      await next();
      // This clock is the same in all processes of a machine.
      const sentAt = process.hrtime.bigint();
      await guard.revoke(presented);
      delays.push(Number(BigInt(await next()) - sentAt) / 1e6);
    }
    return quantile(delays, 0.99);
  };
  const { cached, uncached } = await interleaved(ROUNDS, {
    cached: p99('cached'),
    uncached: p99('uncached'),
  });
  watcher.disconnect();
  return [
    'From `revoke` to `revoked` in another process, p99',
    `${median(cached).toFixed(2)} ms`,
    `${median(uncached).toFixed(2)} ms, cache off`,
    medianRatio(cached, uncached).toFixed(2),
    against(`at most ${TARGET_MS} ms`, median(cached) <= TARGET_MS),
  ];
}
