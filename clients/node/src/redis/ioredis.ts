import type { EventEmitter } from 'node:events';
import slotOf from 'cluster-key-slot';
import { messageOf, unreachable } from '../errors.js';
import { ClientFault } from './client-fault.js';
import { type Driver, SINGLE_SERVER, type Subscriber, UNNAMED_SHARD } from './driver.js';

export interface IoRedis extends EventEmitter {
  readonly status: string;
  readonly options: { host?: string; port?: number };
  call(...command: string[]): Promise<unknown>;
  duplicate(overrides: object): IoRedis;
  connect(): Promise<unknown>;
  subscribe(channel: string): Promise<unknown>;
  ping(): Promise<unknown>;
  disconnect(): void;
}

export interface IoRedisCluster extends EventEmitter {
  readonly status: string;
  /** Each slot's addresses, the primary first. */
  readonly slots: (string[] | undefined)[];
  nodes(role: 'master'): IoRedis[];
  refreshSlotsCache(): void;
  call(...command: string[]): Promise<unknown>;
}

export function ioRedisDriver(client: IoRedis): Driver {
  return {
    ...SINGLE_SERVER,
    watchClient: () => new ClientFault(client, () => client.status === 'end'),
    send: (command) => client.call(...command),
    subscriber: (_, onLost) => Promise.resolve(subscriberLike(client, onLost)),
  };
}

export function ioRedisClusterDriver(cluster: IoRedisCluster): Driver {
  const addressOf = ({ options }: IoRedis): string => [options.host, options.port].join(':');
  const primaryAt = (shard: string): IoRedis | undefined =>
    cluster.nodes('master').find((node) => addressOf(node) === shard);
  return {
    isCluster: true,
    watchClient: () => new ClientFault(cluster, () => cluster.status === 'end'),
    shards: () => cluster.nodes('master').map(addressOf),
    shardOf: (key) => cluster.slots[slotOf(Buffer.from(key))]?.[0] ?? UNNAMED_SHARD,
    // ioredis sends a module's command to a random node, so the guard picks the node. It leaves
    // the command to ioredis when the slot table is stale, which also mends the table.
    async send(command, shard) {
      try {
        return await (primaryAt(shard) ?? cluster).call(...command);
      } catch (error) {
        if (!messageOf(error).startsWith('MOVED ')) throw error;
        return cluster.call(...command);
      }
    },
    refreshRoutes() {
      cluster.refreshSlotsCache();
      return Promise.resolve();
    },
    subscriber(shard, onLost) {
      const primary = primaryAt(shard);
      return primary
        ? Promise.resolve(subscriberLike(primary, onLost))
        : Promise.reject(unreachable(`${shard} has left the cluster`));
    },
  };
}

function subscriberLike(client: IoRedis, onLost: () => void): Subscriber {
  const connection = client.duplicate({ lazyConnect: true, retryStrategy: null });
  connection.on('error', onLost);
  connection.on('close', onLost);
  return {
    async subscribe(channel, onMessage) {
      connection.on('message', (_, message: string) => onMessage(message));
      await connection.connect();
      await connection.subscribe(channel);
    },
    ping: () => connection.ping(),
    close: () => connection.disconnect(),
  };
}
