import slotOf from 'cluster-key-slot';
import { unreachable } from '../errors.js';
import { type Driver, SINGLE_SERVER, type Subscriber, UNNAMED_SHARD } from './driver.js';

export interface NodeRedis {
  readonly isOpen: boolean;
  readonly options?: { socket?: object };
  sendCommand(args: string[]): Promise<unknown>;
  withTypeMapping(mapping: object): this;
  duplicate(overrides: object): NodeRedis;
  connect(): Promise<unknown>;
  subscribe(channel: string, listener: (message: string) => void): Promise<unknown>;
  ping(): Promise<unknown>;
  on(event: string, listener: () => void): unknown;
  destroy(): void;
}

interface Primary {
  readonly address: string;
}

export interface NodeRedisCluster {
  readonly masters: Primary[];
  readonly slots: ({ master: Primary } | undefined)[];
  sendCommand(key: Buffer, isReadonly: boolean, args: string[]): Promise<unknown>;
  withTypeMapping(mapping: object): this;
  nodeClient(node: Primary): NodeRedis | Promise<NodeRedis>;
}

export function nodeRedisDriver(client: NodeRedis): Driver {
  // Replies in their default types, whatever the application maps them to.
  const plain = client.withTypeMapping({});
  return {
    ...SINGLE_SERVER,
    send: (command) => plain.sendCommand(command),
    subscriber: (_, onLost) => Promise.resolve(subscriberLike(client, onLost)),
  };
}

export function nodeRedisClusterDriver(cluster: NodeRedisCluster): Driver {
  const plain = cluster.withTypeMapping({});
  return {
    isCluster: true,
    shards: () => cluster.masters.map((primary) => primary.address),
    shardOf: (key) => cluster.slots[slotOf(Buffer.from(key))]?.master.address ?? UNNAMED_SHARD,
    async send(command, shard) {
      // The library's own error for this is a TypeError, which is not taken for an outage.
      if (shard === UNNAMED_SHARD) throw unreachable('the client knows no node for the slot');
      // Never read-only, since a cluster's replicas refuse to decide.
      return plain.sendCommand(Buffer.from(command[1]), false, command);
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
  let isClosed = false;
  const close = (): void => {
    isClosed = true;
    if (connection.isOpen) connection.destroy();
  };
  connection.on('error', onLost);
  connection.on('end', onLost);
  return {
    async subscribe(channel, onMessage) {
      await connection.connect();
      if (isClosed) close();
      await connection.subscribe(channel, onMessage);
    },
    ping: () => connection.ping(),
    close,
  };
}
