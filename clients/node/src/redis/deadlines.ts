import { classify, unreachable } from '../errors.js';

const TICKS_PER_TIMEOUT = 5;

interface Waiting {
  readonly lastTick: number;
  readonly reject: (error: Error) => void;
}

/**
 * Times all commands with one timer. Time is counted in its ticks, so a stall of this process
 * counts as one tick, and is not taken for an outage while the reply waits in the socket.
 */
export class Deadlines {
  readonly #waiting = new Set<Waiting>();
  #tick = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly timeoutMs: number) {}

  /** Rejects with a classified error. */
  limit<T>(reply: Promise<T>): Promise<T> {
    this.#timer ??= setInterval(() => this.#expire(), this.timeoutMs / TICKS_PER_TIMEOUT).unref();
    return new Promise((resolve, reject) => {
      const waiting = { lastTick: this.#tick + TICKS_PER_TIMEOUT, reject };
      this.#waiting.add(waiting);
      reply.then(
        (value) => {
          this.#waiting.delete(waiting);
          resolve(value);
        },
        (error: unknown) => {
          this.#waiting.delete(waiting);
          reject(classify(error));
        },
      );
    });
  }

  #expire(): void {
    this.#tick += 1;
    for (const waiting of this.#waiting) {
      if (waiting.lastTick >= this.#tick) return;
      this.#waiting.delete(waiting);
      waiting.reject(unreachable(`no answer within timeoutMs, ${this.timeoutMs}`));
    }
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
