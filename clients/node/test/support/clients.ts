import type { TestContext } from 'node:test';
import { Cluster, Redis } from 'ioredis';
import { Cluster as Cluster5 } from 'ioredis5';
import { createClient, createCluster } from 'redis';
import { createCluster as createCluster5 } from 'redis5';
import { createGuard, type Guard, type GuardOptions, type RedisClient } from '../../src/index.js';
import { HOST, Server } from './server.js';

export interface Library {
  readonly name: string;
  connect(port: number, password?: string): Promise<{ client: RedisClient; close: () => void }>;
}

const ignore = (): void => undefined;

export function nodeRedis(RESP: 2 | 3): Library {
  return {
    name: `node-redis, RESP${RESP}`,
    async connect(port, password) {
      const client = createClient({ url: `redis://${HOST}:${port}`, RESP, password });
      await client.on('error', ignore).connect();
      return { client, close: () => client.destroy() };
    },
  };
}

export function ioRedis(protocol: 2 | 3): Library {
  return {
    name: `ioredis, RESP${protocol}`,
    connect(port, password) {
      const client = new Redis(port, HOST, { protocol, password, disconnectTimeout: 0 }).on(
        'error',
        ignore,
      );
      return Promise.resolve({ client, close: () => client.disconnect() });
    },
  };
}

export const LIBRARIES = [nodeRedis(3), ioRedis(3)];
export const LIBRARIES_AND_PROTOCOLS = [...LIBRARIES, nodeRedis(2), ioRedis(2)];

function nodeRedisCluster(version: number, create: typeof createCluster): Library {
  return {
    name: `node-redis ${version} cluster`,
    async connect(port, password) {
      const client = create({
        rootNodes: [{ socket: { host: HOST, port } }],
        defaults: { password },
      });
      await client.on('error', ignore).connect();
      return { client, close: () => client.destroy() };
    },
  };
}

function ioRedisCluster(version: number, Client: typeof Cluster): Library {
  return {
    name: `ioredis ${version} cluster`,
    connect(port, password) {
      const client = new Client([{ host: HOST, port }], { redisOptions: { password } }).on(
        'error',
        ignore,
      );
      return Promise.resolve({ client, close: () => client.disconnect() });
    },
  };
}

const OLDER_CLUSTER_LIBRARIES = [
  nodeRedisCluster(5, createCluster5 as unknown as typeof createCluster),
  ioRedisCluster(5, Cluster5 as unknown as typeof Cluster),
];

export const NEWEST_CLUSTER_LIBRARIES = [
  nodeRedisCluster(6, createCluster),
  ioRedisCluster(6, Cluster),
];

export const CLUSTER_LIBRARIES = [
  ...NEWEST_CLUSTER_LIBRARIES,
  ...(process.env.JWT_TEST_CLUSTER_CLIENTS === 'newest' ? [] : OLDER_CLUSTER_LIBRARIES),
];

export type Settings = Partial<Omit<GuardOptions, 'client'>>;

/** A guard that lasts as long as the test. Its timeout is long, to suit a busy machine. */
export async function guardOn(
  t: TestContext,
  library: Library,
  { port, password }: { port: number; password?: string },
  settings: Settings = {},
): Promise<Guard> {
  const { client, close } = await library.connect(port, password);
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
