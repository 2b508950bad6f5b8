// A write that meets a failover is sent again, to the primary of that moment.

import { setTimeout as sleep } from 'node:timers/promises';
import { GuardError, isOutage } from '../errors.js';

/** Sentinel names the replica that it has promoted about a second later. */
const PATIENCE_MS = 3000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 500;

const SIGNS_OF_A_FAILOVER = ['JWTUNCONFIRMED', 'READONLY', 'UNBLOCKED'];

export async function outwaitFailover<T>(write: () => Promise<T>): Promise<T> {
  let deadline: number | undefined;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      return await write();
    } catch (error) {
      if (error instanceof GuardError && SIGNS_OF_A_FAILOVER.includes(error.code)) {
        deadline ??= performance.now() + PATIENCE_MS;
      }
      if (!isOutage(error) || performance.now() >= (deadline ?? 0)) throw error;
    }
    await sleep(pauseMs);
  }
}
