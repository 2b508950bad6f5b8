// The first token under a new key arrives before the server has fetched that key. It is worth a
// wait: a provider does not send a refused logout token again.

import { setTimeout as sleep } from 'node:timers/promises';
import { GuardError } from './errors.js';
import type { Cause } from './types.js';

export const KEY_FETCH_PATIENCE_MS = 2000;

/** The pause doubles, so that a flood of made-up key ids costs the server only a few calls each. */
const FIRST_PAUSE_MS = 40;

export function verdictAwaitsKey({ cause }: { cause?: Cause | null }): boolean {
  return cause === 'fetching';
}

function errorAwaitsKey(error: unknown): boolean {
  return error instanceof GuardError && error.code === 'JWTFETCHING';
}

/** Repeats `call` while its result or its error says that the token's key may be on its way. */
export async function outwaitKeyFetch<T>(
  call: () => Promise<T>,
  awaitsKey: (result: T) => boolean = () => false,
): Promise<T> {
  const deadline = performance.now() + KEY_FETCH_PATIENCE_MS;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs *= 2) {
    try {
      const result = await call();
      if (!awaitsKey(result)) return result;
    } catch (error) {
      if (!errorAwaitsKey(error)) throw error;
    }
    const leftMs = deadline - performance.now();
    await sleep(Math.max(0, Math.min(pauseMs, leftMs)));
    if (pauseMs >= leftMs) break;
  }
  return call();
}
