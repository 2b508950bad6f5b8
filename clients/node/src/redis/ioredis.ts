import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import slotOf from 'cluster-key-slot';
import { messageOf, unreachable } from '../errors.js';
import { ClusterClientFault, SingleClientFault } from './client-fault.js';
import {
  type Command,
  type Driver,
  SINGLE_SERVER,
  type Subscriber,
  UNNAMED_SHARD,
} from './driver.js';
import { serverIdFrom } from './server-id.js';

/** The library's `Command`. */
interface Queued {
  name: string;
  args: unknown[];
}

interface Sender {
  call(...command: string[]): Promise<unknown>;
  sendCommand(command: Queued): Promise<unknown>;
}

export interface IoRedis extends Sender, EventEmitter {
  readonly status: string;
  readonly options: { host?: string; port?: number };
  readonly stream?: Socket;
  duplicate(overrides: object): IoRedis;
  connect(): Promise<unknown>;
  subscribe(channel: string): Promise<unknown>;
  ping(): Promise<unknown>;
  disconnect(reconnect?: boolean): void;
}

export interface IoRedisCluster extends Sender, EventEmitter {
  readonly status: string;
  /** Each slot's addresses, the primary first. */
  readonly slots: (string[] | undefined)[];
  nodes(role: 'master'): IoRedis[];
  refreshSlotsCache(): void;
}

export function ioRedisDriver(client: IoRedis): Driver {
  return {
    ...SINGLE_SERVER,
    commandConnection: {
      client,
      lossEvents: ['close'],
      serverId: () => serverIdOf(client),
      drop() {
        if (client.status === 'ready') client.disconnect(true);
      },
    },
    watchClient: () => new SingleClientFault(client, () => client.status === 'end'),
    send: (command, _, withdrawn) => send(client, command, withdrawn),
    sendTo: (_, words) => client.call(...words),
    subscriber: (_, onLost) => Promise.resolve(subscriberLike(client, onLost)),
  };
}

export function ioRedisClusterDriver(cluster: IoRedisCluster): Driver {
  const addressOf = ({ options }: IoRedis): string => [options.host, options.port].join(':');
  const primaryAt = (shard: string): IoRedis | undefined =>
    cluster.nodes('master').find((node) => addressOf(node) === shard);
  return {
    isCluster: true,
    watchClient: () =>
      new ClusterClientFault(cluster, 'node error', () => cluster.status === 'end'),
    shards: () => cluster.nodes('master').map(addressOf),
    slotOwners: () => [...new Set(cluster.slots.flatMap((slot) => slot?.[0] ?? []))],
    shardOf: (key) => cluster.slots[slotOf(Buffer.from(key))]?.[0] ?? UNNAMED_SHARD,
    // ioredis sends a module's command to a random node, so the guard picks the node. It leaves
    // the command to ioredis when the slot table is stale, which also mends the table.
    async send(command, shard, withdrawn) {
      try {
        return await send(primaryAt(shard) ?? cluster, command, withdrawn);
      } catch (error) {
        if (!messageOf(error).startsWith('MOVED ')) throw error;
        return send(cluster, command, withdrawn);
      }
    },
    async sendTo(shard, words) {
      const primary = primaryAt(shard);
      if (primary) return primary.call(...words);
      // Nothing else may make ioredis look for the node, or for its successor.
      cluster.refreshSlotsCache();
      throw unreachable('the client has no connection to it');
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

/** ioredis cannot take a command out of its queues, so a withdrawn one becomes a `PING`. */
async function send(sender: Sender, command: Command, withdrawn?: AbortSignal): Promise<unknown> {
  if (!withdrawn) return sender.call(...command);
  if (withdrawn.aborted) throw unreachable('the write was withdrawn');
  const sendCommand = (queued: Queued): Promise<unknown> => {
    withdrawn.addEventListener('abort', () => Object.assign(queued, { name: 'ping', args: [] }));
    return sender.sendCommand(queued);
  };
  // `call` hands the command that it builds to `this.sendCommand`, and to nobody else.
  return sender.call.apply({ options: {}, sendCommand }, [...command]);
}

function serverIdOf(client: IoRedis): Promise<string> {
  const address = (): string => [client.stream?.remoteAddress, client.stream?.remotePort].join(':');
  return serverIdFrom(client.call('INFO', 'server'), address);
}

function subscriberLike(client: IoRedis, onLost: () => void): Subscriber {
  const connection = client.duplicate({ lazyConnect: true, retryStrategy: null });
  connection.on('error', onLost);
  connection.on('close', onLost);
  return {
    connect: () => connection.connect(),
    serverId: () => serverIdOf(connection),
    async subscribe(channel, onMessage) {
      connection.on('message', (_, message: string) => onMessage(message));
      await connection.subscribe(channel);
    },
    ping: () => connection.ping(),
    close() {
      connection.disconnect();
      // ioredis only stops writing, and would still read a backlog of events to its end.
      connection.stream?.destroy();
    },
  };
}
