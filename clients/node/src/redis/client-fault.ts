// A client that was closed, or whose password is refused, is as silent as a dead server. But Redis
// may be well and waiting will not help, so this must not fail open.

import { errorMonitor, type EventEmitter } from 'node:events';
import { GuardError, messageOf } from '../errors.js';

export class ClientFault {
  #refusal: GuardError | undefined;

  constructor(
    private readonly client: EventEmitter,
    private readonly isClosed: () => boolean,
  ) {
    // Unlike a listener for `error`, this leaves the application's own handling as it is.
    client.on(errorMonitor, this.#onError).on('ready', this.#onReady);
  }

  get current(): GuardError | undefined {
    if (this.#refusal) return this.#refusal;
    return this.isClosed() ? new GuardError('CLOSED', 'the client is closed', false) : undefined;
  }

  stopWatching(): void {
    this.client.off(errorMonitor, this.#onError).off('ready', this.#onReady);
  }

  readonly #onError = (error: unknown): void => {
    const message = messageOf(error);
    const code = /^(WRONGPASS|NOAUTH)\b/.exec(message)?.[0];
    if (code !== undefined) this.#refusal = new GuardError(code, message, false);
  };

  readonly #onReady = (): void => {
    this.#refusal = undefined;
  };
}
