// What a cached check costs, and how many checks still reach Redis.

import { createSecretKey } from 'node:crypto';
import jwt from 'jsonwebtoken';
import { createGuard, type Guard, type RedisClient } from '../src/index.js';
import type { Server } from '../test/support/server.js';
import { SECRET } from '../test/support/tokens.js';
import { against, interleaved, median, medianRatio, progress, type Row, serve } from './measure.js';
import { mint, requestsFor } from './tokens.js';

const ROUNDS = 7;
const REQUESTS_PER_TOKEN = 100;
/** Few enough for all their requests to be in memory at once. */
const TRAFFIC_TOKENS = 2000;
const KEY = createSecretKey(Buffer.from(SECRET));

async function cost(guard: Guard, tokens: Buffer[]): Promise<Row> {
  const microseconds = (run: (requests: string[]) => unknown) => async (): Promise<number> => {
    const requests = requestsFor(tokens, 1);
    const start = performance.now();
    await run(requests);
    return ((performance.now() - start) * 1000) / requests.length;
  };
  await serve(requestsFor(tokens, 1), async (token) => (await guard.check(token)).claims);
  const { cached, local } = await interleaved(ROUNDS, {
    cached: microseconds(async (requests) => {
      for (const token of requests) {
        if ((await guard.check(token)).source !== 'cache') throw new Error('a check missed');
      }
    }),
    local: microseconds((requests) => {
      for (const token of requests) jwt.verify(token, KEY, { algorithms: ['HS256'] });
    }),
  });
  const ratio = medianRatio(cached, local);
  return [
    `A cached check, among ${tokens.length} tokens`,
    `${median(cached).toFixed(2)} µs`,
    `${median(local).toFixed(2)} µs, HS256 by jsonwebtoken`,
    ratio.toFixed(2),
    against('at most 0.25', ratio <= 0.25),
  ];
}

async function traffic(guard: Guard, server: Server, tokens: Buffer[]): Promise<Row> {
  const requests = requestsFor(tokens, REQUESTS_PER_TOKEN);
  const [before, start] = [await server.checksServed(), performance.now()];
  await serve(requests, async (token) => (await guard.check(token)).claims);
  const seconds = (performance.now() - start) / 1000;
  const reached = (await server.checksServed()) - before;
  const share = reached / requests.length;
  return [
    `Checks that reach Redis, at ${REQUESTS_PER_TOKEN} per token`,
    reached,
    `${requests.length} requests in ${seconds.toFixed(1)} s`,
    `${(share * 100).toFixed(2)}%`,
    against('at most 2%', share <= 0.02),
  ];
}

export async function benchCache(server: Server, client: RedisClient): Promise<Row[]> {
  progress('the cost of a cached check');
  const tokens = mint('HS256', KEY);
  const options = { client, cache: true, timeoutMs: 10_000 };
  const ageless = await createGuard({ ...options, maxAgeMs: 60_000 });
  const costRow = await cost(ageless, tokens);
  ageless.close();

  progress('the share of checks that reach Redis');
  const cold = await createGuard(options);
  const trafficRow = await traffic(cold, server, tokens.slice(0, TRAFFIC_TOKENS));
  cold.close();
  return [costRow, trafficRow];
}
