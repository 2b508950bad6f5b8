import type { TestContext } from 'node:test';
import { Cluster, Redis } from 'ioredis';
import { createClient, createCluster } from 'redis';
import { createGuard, type Guard, type GuardOptions, type RedisClient } from '../../src/index.js';
import { HOST, Server } from './server.js';

export interface Library {
  readonly name: string;
  connect(port: number): Promise<{ client: RedisClient; close: () => void }>;
}

const ignore = (): void => undefined;

export function nodeRedis(RESP: 2 | 3): Library {
  return {
    name: `node-redis, RESP${RESP}`,
    async connect(port) {
      const client = createClient({ url: `redis://${HOST}:${port}`, RESP });
      await client.on('error', ignore).connect();
      return { client, close: () => client.destroy() };
    },
  };
}

export function ioRedis(protocol: 2 | 3): Library {
  return {
    name: `ioredis, RESP${protocol}`,
    connect(port) {
      const client = new Redis(port, HOST, { protocol, disconnectTimeout: 0 }).on('error', ignore);
      return Promise.resolve({ client, close: () => client.disconnect() });
    },
  };
}

export const LIBRARIES = [nodeRedis(3), ioRedis(3)];
export const LIBRARIES_AND_PROTOCOLS = [...LIBRARIES, nodeRedis(2), ioRedis(2)];

export const CLUSTER_LIBRARIES: Library[] = [
  {
    name: 'node-redis cluster',
    async connect(port) {
      const client = createCluster({ rootNodes: [{ socket: { host: HOST, port } }] });
      await client.on('error', ignore).connect();
      return { client, close: () => client.destroy() };
    },
  },
  {
    name: 'ioredis cluster',
    connect(port) {
      const client = new Cluster([{ host: HOST, port }]).on('error', ignore);
      return Promise.resolve({ client, close: () => client.disconnect() });
    },
  },
];

export type Settings = Partial<Omit<GuardOptions, 'client'>>;

/** A guard that lasts as long as the test. Its timeout is long, to suit a busy machine. */
export async function guardOn(
  t: TestContext,
  library: Library,
  { port }: { port: number },
  settings: Settings = {},
): Promise<Guard> {
  const { client, close } = await library.connect(port);
  t.after(close);
  const options = { client, timeoutMs: 10_000, probeIntervalMs: 50, ...settings };
  const guard = await createGuard(options as GuardOptions);
  t.after(() => guard.close());
  return guard;
}

/** A server that lasts as long as the test. */
export async function serverFor(t: TestContext, ...settings: string[]): Promise<Server> {
  const server = await Server.start(...settings);
  t.after(() => server.stop());
  return server;
}
