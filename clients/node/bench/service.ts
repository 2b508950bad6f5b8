// A service that verifies tokens itself and asks Redis for revocations, against JWT.CHECK.

import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import jwt from 'jsonwebtoken';
import { createClient } from 'redis';
import { createGuard, type RedisClient } from '../src/index.js';
import { HOST, type Server } from '../test/support/server.js';
import { until } from '../test/support/wait.js';
import {
  against,
  cpuSeconds,
  IN_FLIGHT,
  interleaved,
  median,
  medianRatio,
  progress,
  type Row,
  type Send,
  serve,
  table,
} from './measure.js';
import { mint, requestsFor, TOKEN_COUNT } from './tokens.js';

const ROUNDS = 5;
const REVOCATIONS = 1_000_000;
const TARGET = 5;

type Handler = (token: string) => Promise<unknown>;

function verifyingItself(send: Send, key: KeyObject): Handler {
  return async (token) => {
    const claims = jwt.verify(token, key, { algorithms: ['RS256'] }) as Record<string, unknown>;
    const [revoked, version] = await Promise.all([
      send(['EXISTS', `jwt-blacklist:${String(claims.jti)}`]),
      send(['HGET', `jwt-subject:${String(claims.sub)}`, 'version']),
    ]);
    return revoked === 0 && Number(version) === claims.tv ? claims : undefined;
  };
}

function callingCheck(send: Send): Handler {
  return async (token) => {
    const [status, detail] = (await send(['JWT.CHECK', token])) as [string, string];
    return status === 'valid' ? (JSON.parse(detail) as unknown) : undefined;
  };
}

async function compare(
  library: string,
  client: RedisClient,
  send: Send,
  key: KeyObject,
  tokens: Buffer[],
): Promise<Row[]> {
  progress(`the service on ${library}`);
  const guard = await createGuard({ client, timeoutMs: 10_000 });
  // The faster handlers get more requests, so that all run for about as long.
  const rate = (handler: Handler, count: number) => async (): Promise<number> => {
    const requests = requestsFor(tokens, Math.ceil(count / tokens.length)).slice(0, count);
    const before = await cpuSeconds(send);
    await serve(requests, handler);
    return requests.length / ((await cpuSeconds(send)) - before);
  };
  const { peer, command, guarded } = await interleaved(ROUNDS, {
    peer: rate(verifyingItself(send, key), 3000),
    command: rate(callingCheck(send), TOKEN_COUNT * 2),
    guarded: rate(async (token) => (await guard.check(token)).claims, TOKEN_COUNT),
  });
  guard.close();
  const row = (handler: string, rates: number[], target = ''): Row => [
    library,
    handler,
    Math.round(median(rates)).toLocaleString('en'),
    medianRatio(rates, peer).toFixed(2),
    target,
  ];
  return [
    row('jsonwebtoken, `EXISTS` and `HGET`', peer),
    row(
      '`JWT.CHECK`',
      command,
      against(`at least ${TARGET}`, medianRatio(command, peer) >= TARGET),
    ),
    row('`guard.check`, cache off', guarded),
  ];
}

export async function benchService(server: Server): Promise<string> {
  progress(`signing ${TOKEN_COUNT} RS256 tokens, storing ${REVOCATIONS} revocations`);
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const keyFile = join(server.directory, 'public.pem');
  writeFileSync(keyFile, publicKey.export({ type: 'spki', format: 'pem' }));
  await server.call('CONFIG', 'SET', 'jwt.key-file', keyFile);
  await server.call('DEBUG', 'POPULATE', REVOCATIONS, 'jwt-blacklist');
  await server.call('JWT.REBUILD');
  const tokens = mint('RS256', privateKey);
  await until('the filter is rebuilt', async () =>
    String(await server.call('INFO', 'jwt')).includes('jwt_scanning:0'),
  );

  const nodeRedis = await createClient({ socket: { host: HOST, port: server.port } }).connect();
  const ioRedis = new Redis(server.port, HOST);
  const rows = [
    ...(await compare(
      'node-redis',
      nodeRedis,
      (words) => nodeRedis.sendCommand(words),
      publicKey,
      tokens,
    )),
    ...(await compare('ioredis', ioRedis, (words) => ioRedis.call(...words), publicKey, tokens)),
  ];
  nodeRedis.destroy();
  ioRedis.disconnect();
  return [
    '### A Node service',
    `RS256, ${TOKEN_COUNT} tokens reused, ${IN_FLIGHT} requests in flight, ${REVOCATIONS} revocations. ` +
      'CPU time is that of Node and the server together. Handlers are called directly, so HTTP ' +
      `parsing is not included. Clients have their default options. Median of ${ROUNDS} rounds.`,
    table(['Client', 'Handler', 'Requests per CPU-second', 'Ratio', 'Target'], rows),
  ].join('\n\n');
}
