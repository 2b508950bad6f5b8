import { randomInt } from 'node:crypto';
import type { EventEmitter } from 'node:events';
import slotOf from 'cluster-key-slot';
import { messageOf, unreachable } from '../errors.js';
import { ClusterClientFault, SingleClientFault } from './client-fault.js';
import { type Driver, SINGLE_SERVER, type Subscriber, UNNAMED_SHARD } from './driver.js';
import { serverIdFrom } from './server-id.js';

/**
 * Replies in their default types, whatever the application maps them to. It goes with each command,
 * because node-redis 5 ignores `withTypeMapping` in `sendCommand`.
 */
const PLAIN = { typeMapping: {} };

export interface NodeRedis extends EventEmitter {
  readonly isOpen: boolean;
  readonly isReady: boolean;
  readonly options?: { socket?: object };
  sendCommand(args: string[], options?: object): Promise<unknown>;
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
  sendCommand(key: Buffer, isReadonly: boolean, args: string[], options?: object): Promise<unknown>;
  nodeClient(node: Node): NodeRedis | Promise<NodeRedis>;
}

export function nodeRedisDriver(client: NodeRedis): Driver {
  return {
    ...SINGLE_SERVER,
    commandConnection: {
      client,
      lossEvents: ['reconnecting', 'connect', 'end'],
      serverId: () => serverIdOf(client),
      drop() {
        // The client then reports an error, which without a listener would end the process.
        if (client.isReady && client.listenerCount('error') > 0) {
          client.sendCommand(['QUIT']).catch(() => undefined);
        }
      },
    },
    watchClient: () => new SingleClientFault(client, () => !client.isOpen),
    send: (command, _, withdrawn) => client.sendCommand(command, optionsFor(withdrawn)),
    sendTo: (_, words) => client.sendCommand(words, PLAIN),
    subscriber: (_, onLost) => Promise.resolve(subscriberLike(client, onLost)),
  };
}

export function nodeRedisClusterDriver(cluster: NodeRedisCluster): Driver {
  const primaryAt = async (shard: string): Promise<NodeRedis> => {
    const primary = cluster.masters.find(({ address }) => address === shard);
    if (!primary) throw unreachable(`${shard} has left the cluster`);
    return cluster.nodeClient(primary);
  };
  return {
    isCluster: true,
    watchClient: () => new ClusterClientFault(cluster, 'node-error', () => !cluster.isOpen),
    shards: () => cluster.masters.map((primary) => primary.address),
    slotOwners: () => [...new Set(cluster.slots.flatMap((slot) => slot?.master.address ?? []))],
    shardOf: (key) => cluster.slots[slotOf(Buffer.from(key))]?.master.address ?? UNNAMED_SHARD,
    async send(command, shard, withdrawn) {
      // The library's own error for this is a TypeError, which is not taken for an outage.
      if (shard === UNNAMED_SHARD) throw unreachable('the client knows no node for the slot');
      // Never read-only, since a cluster's replicas refuse to decide.
      return cluster.sendCommand(Buffer.from(command[1]), false, command, optionsFor(withdrawn));
    },
    sendTo: async (shard, words) => (await primaryAt(shard)).sendCommand(words, PLAIN),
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
    subscriber: async (shard, onLost) => subscriberLike(await primaryAt(shard), onLost),
  };
}

function optionsFor(withdrawn: AbortSignal | undefined): object {
  return withdrawn ? { ...PLAIN, abortSignal: withdrawn } : PLAIN;
}

function serverIdOf(client: NodeRedis): Promise<string> {
  return serverIdFrom(client.sendCommand(['INFO', 'server'], PLAIN));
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
    connect: () => connection.connect(),
    serverId: () => serverIdOf(connection),
    subscribe: (channel, onMessage) => connection.subscribe(channel, onMessage),
    ping: () => connection.ping(),
    close,
  };
}
