import { setTimeout as sleep } from 'node:timers/promises';
import { GuardError, UNREACHABLE, unreachable } from '../errors.js';
import type { Limits } from '../options.js';
import { type ClientFault, refusalIn } from './client-fault.js';
import { Deadlines } from './deadlines.js';
import { type Command, type Driver, UNNAMED_SHARD } from './driver.js';

/** These may wait in a client's queue, since it does no harm if they arrive after all. */
const READS = /^JWT\.(BLOCKS|CHECK|EXPLAIN|GETVER|HISTORY|ISBANNED|ISREVOKED|SESSIONS)$/;

/**
 * Sends commands under a timeout and a circuit breaker. Each shard has its own breaker, or tokens
 * aimed at one dead shard would shut off the others. Only silence opens it: an error reply can be
 * one token's doing, and costs no waiting.
 */
export class Link {
  readonly #deadlines: Deadlines;
  readonly #fault: ClientFault;
  /** By shard: the commands in a row that went unanswered. */
  readonly #failures = new Map<string, number>();
  readonly #open = new Set<string>();
  #isClosed = false;
  #droppedAt = -Infinity;

  constructor(
    readonly driver: Driver,
    private readonly limits: Limits,
  ) {
    this.#deadlines = new Deadlines(limits.timeoutMs);
    this.#fault = driver.watchClient();
  }

  get hasOpenBreaker(): boolean {
    return this.#open.size > 0;
  }

  async send(command: Command): Promise<unknown> {
    this.#requireUsable();
    const shard = this.driver.shardOf(command[1]);
    if (this.#open.has(shard)) throw this.#blame(shard, unreachable('the circuit breaker is open'));
    const write = READS.test(command[0]) ? undefined : new AbortController();
    try {
      const reply = await this.#answerOf(shard, this.driver.send(command, shard, write?.signal));
      this.#failures.delete(shard);
      return reply;
    } catch (error) {
      // A refresh that arrived after its caller's retry would count as theft.
      if (isSilence(error)) write?.abort();
      if (error instanceof GuardError && error.code === 'READONLY') this.#leaveDemotedServer();
      if (isSilence(error)) this.#countFailure(shard, command[1]);
      else this.#failures.delete(shard);
      throw this.#blame(shard, error);
    }
  }

  /** Goes past the breakers, so as to learn each node's present state. An error names its node. */
  async sendToPrimaries(words: string[]): Promise<void> {
    this.#requireUsable();
    const shards = this.driver.slotOwners();
    if (shards.length === 0)
      throw this.#blame(UNNAMED_SHARD, unreachable('the client knows no node'));
    const sendTo = async (shard: string): Promise<void> => {
      try {
        await this.#answerOf(shard, this.driver.sendTo(shard, words));
      } catch (failure) {
        const error = this.#blame(shard, failure);
        if (shard === UNNAMED_SHARD || !(error instanceof GuardError)) throw error;
        throw new GuardError(error.code, `${error.message} (node ${shard})`, error.isOutage);
      }
    };
    await Promise.all(shards.map(sendTo));
  }

  close(): void {
    this.#isClosed = true;
    this.#fault.stopWatching();
  }

  requireOpen(): void {
    if (this.#isClosed) throw new TypeError('the guard is closed');
  }

  /** Many writes can meet it at once, and would each end the next connection. */
  #leaveDemotedServer(): void {
    if (performance.now() - this.#droppedAt < this.limits.probeIntervalMs) return;
    this.#droppedAt = performance.now();
    this.driver.commandConnection?.drop();
  }

  #requireUsable(): void {
    this.requireOpen();
    const fault = this.#fault.current;
    if (fault) throw fault;
  }

  async #answerOf(shard: string, reply: Promise<unknown>): Promise<unknown> {
    try {
      const value = await this.#deadlines.limit(reply);
      this.#fault.noteAnswer(shard);
      return value;
    } catch (error) {
      if (!isSilence(error) && !refusalIn(error)) this.#fault.noteAnswer(shard);
      throw error;
    }
  }

  /** The client's own fault, if that is behind the error. */
  #blame(shard: string, error: unknown): unknown {
    return (isSilence(error) ? this.#fault.behindSilenceOf(shard) : undefined) ?? error;
  }

  #countFailure(shard: string, key: string): void {
    if (this.#open.has(shard)) return;
    const failures = (this.#failures.get(shard) ?? 0) + 1;
    this.#failures.set(shard, failures);
    if (failures >= this.limits.breakerThreshold) void this.#holdOpen(shard, key);
  }

  /** Probes in the background, so that no request waits to find out. */
  async #holdOpen(shard: string, key: string): Promise<void> {
    this.#open.add(shard);
    // The same tag or subject reaches the slot's owner, which answers `malformed`.
    const probe: Command = ['JWT.CHECK', /^\{[^}]+\}/.exec(key)?.[0] ?? key];
    do {
      await sleep(this.limits.probeIntervalMs, undefined, { ref: false });
    } while (!this.#isClosed && !(await this.#isAnswered(probe)));
    this.#open.delete(shard);
    this.#failures.delete(shard);
  }

  async #isAnswered(probe: Command): Promise<boolean> {
    const shard = this.driver.shardOf(probe[1]);
    this.driver.refreshRoutes(probe, shard).catch(() => undefined);
    try {
      await this.#answerOf(shard, this.driver.send(probe, shard));
      return true;
    } catch (error) {
      return !isSilence(error);
    }
  }
}

function isSilence(error: unknown): boolean {
  return error instanceof GuardError && error.code === UNREACHABLE;
}
