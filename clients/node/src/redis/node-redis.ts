import { randomInt } from 'node:crypto';
import type { EventEmitter } from 'node:events';
import slotOf from 'cluster-key-slot';
import { messageOf, unreachable } from '../errors.js';
import { ClientFault } from './client-fault.js';
import { type Driver, SINGLE_SERVER, type Subscriber, UNNAMED_SHARD } from './driver.js';

export interface NodeRedis extends EventEmitter {
  readonly isOpen: boolean;
  readonly options?: { socket?: object };
  sendCommand(args: string[]): Promise<unknown>;
  withTypeMapping(mapping: object): this;
  duplicate(overrides: object): NodeRedis;
  connect(): Promise<unknown>;
  subscribe(channel: string, listener: (message: string) => void): Promise<unknown>;
  ping(): Promise<unknown>;
  destroy(): void;
}

interface Node {
  readonly address: string;
}

export interface NodeRedisCluster extends EventEmitter {
  readonly isOpen: boolean;
  readonly masters: Node[];
  readonly replicas: Node[];
  /** The library has no public way to have its slot table read again. */
  readonly _slots?: { rediscover(from: NodeRedis): Promise<unknown> };
  readonly slots: ({ master: Node } | undefined)[];
  sendCommand(key: Buffer, isReadonly: boolean, args: string[]): Promise<unknown>;
  withTypeMapping(mapping: object): this;
  nodeClient(node: Node): NodeRedis | Promise<NodeRedis>;
}

export function nodeRedisDriver(client: NodeRedis): Driver {
  // Replies in their default types, whatever the application maps them to.
  const plain = client.withTypeMapping({});
  return {
    ...SINGLE_SERVER,
    watchClient: () => new ClientFault(client, () => !client.isOpen),
    send: (command) => plain.sendCommand(command),
    subscriber: (_, onLost) => Promise.resolve(subscriberLike(client, onLost)),
  };
}

export function nodeRedisClusterDriver(cluster: NodeRedisCluster): Driver {
  const plain = cluster.withTypeMapping({});
  return {
    isCluster: true,
    watchClient: () => new ClientFault(cluster, () => !cluster.isOpen),
    shards: () => cluster.masters.map((primary) => primary.address),
    shardOf: (key) => cluster.slots[slotOf(Buffer.from(key))]?.master.address ?? UNNAMED_SHARD,
    async send(command, shard) {
      // The library's own error for this is a TypeError, which is not taken for an outage.
      if (shard === UNNAMED_SHARD) throw unreachable('the client knows no node for the slot');
      // Never read-only, since a cluster's replicas refuse to decide.
      return plain.sendCommand(Buffer.from(command[1]), false, command);
    },
    async refreshRoutes(probe, silentShard) {
      const nodes = [...cluster.masters, ...cluster.replicas];
      const others = nodes.filter(({ address }) => address !== silentShard);
      const other = others[randomInt(others.length || 1)];
      if (!other) return;
      const guide = await cluster.nodeClient(other);
      const hasMoved = await guide.sendCommand(probe).then(
        () => true,
        (error: unknown) => {
          const [code, , owner] = messageOf(error).split(' ');
          return code === 'MOVED' && owner !== silentShard;
        },
      );
      if (hasMoved) await cluster._slots?.rediscover(guide);
    },
    async subscriber(shard, onLost) {
      const primary = cluster.masters.find(({ address }) => address === shard);
      if (!primary) throw unreachable(`${shard} has left the cluster`);
      return subscriberLike(await cluster.nodeClient(primary), onLost);
    },
  };
}

function subscriberLike(client: NodeRedis, onLost: () => void): Subscriber {
  const connection = client.duplicate({
    socket: { ...client.options?.socket, reconnectStrategy: false },
    clientSideCache: undefined,
  });
  let [isClosed, hasSocket] = [false, false];
  // Destroyed before it has its socket, node-redis 5 goes on to connect, and cannot be closed.
  const close = (): void => {
    isClosed = true;
    if (hasSocket && connection.isOpen) connection.destroy();
  };
  connection.on('connect', () => {
    hasSocket = true;
    if (isClosed) close();
  });
  connection.on('error', onLost);
  connection.on('end', onLost);
  return {
    async subscribe(channel, onMessage) {
      await connection.connect();
      await connection.subscribe(channel, onMessage);
    },
    ping: () => connection.ping(),
    close,
  };
}
