import type { EventEmitter } from 'node:events';
import type { ClientFault } from './client-fault.js';

/** A node-redis or ioredis client or cluster client. Loose, so as to fit every version's types. */
export interface RedisClient {
  sendCommand(...args: never[]): unknown;
  duplicate(...args: never[]): unknown;
}

/** A command's name, the argument that routes it, and the rest. */
export type Command = [name: string, key: string, ...rest: string[]];

/** A connection of the guard's own. It is closed and replaced rather than reconnected. */
export interface Subscriber {
  connect(): Promise<unknown>;
  /** Only before `subscribe`. */
  serverId(): Promise<string>;
  subscribe(channel: string, onMessage: (message: string) => void): Promise<unknown>;
  ping(): Promise<unknown>;
  close(): void;
}

/** The one connection of a client outside a cluster. Each reconnect may reach another server. */
export interface CommandConnection {
  readonly client: EventEmitter;
  /** The client's events that mean that the connection is gone or replaced. */
  readonly lossEvents: readonly string[];
  serverId(): Promise<string>;
  /** Has the client connect anew, since its address may lead to another server by now. */
  drop(): void;
}

/** What the guard needs of a client library. A shard is known by its primary's address. */
export interface Driver {
  readonly isCluster: boolean;
  readonly commandConnection?: CommandConnection;
  watchClient(): ClientFault;
  shards(): string[];
  /** Unlike `shards`, this includes a primary that the client has lost touch with. */
  slotOwners(): string[];
  shardOf(key: string): string;
  /** Once `withdrawn` fires, the library must not send it: neither from a queue, nor again. */
  send(command: Command, shard: string, withdrawn?: AbortSignal): Promise<unknown>;
  /** For a command without a key. */
  sendTo(shard: string, words: string[]): Promise<unknown>;
  /** Asks another node who has the silent shard's slot now. No client does so for a frozen one. */
  refreshRoutes(probe: Command, silentShard: string): Promise<void>;
  subscriber(shard: string, onLost: () => void): Promise<Subscriber>;
}

/** A server outside a cluster, or the owner of a slot that the client cannot place. */
export const UNNAMED_SHARD = '';

export const SINGLE_SERVER = {
  isCluster: false,
  shards: (): string[] => [UNNAMED_SHARD],
  slotOwners: (): string[] => [UNNAMED_SHARD],
  shardOf: (): string => UNNAMED_SHARD,
  refreshRoutes: (): Promise<void> => Promise.resolve(),
};
