// In a cluster a check reads one slot only, so a cutoff, a block or an adoption goes to every slot.
// Slot 0 keeps the audit record and comes last, so an unfinished sweep leaves none.

import { setTimeout as sleep } from 'node:timers/promises';
import slotOf from 'cluster-key-slot';
import { GuardError, isOutage, unreachable } from '../errors.js';
import type { Driver } from './driver.js';

const SLOTS = 16_384;

/** Few enough that neither they nor the checks behind them on the connection time out. */
const SLOTS_AT_ONCE = 128;

/** How long a slot in an outage, such as one that is moving, is tried again. */
const PATIENCE_MS = 5000;
const PAUSE_MS = 250;

/** Each failover costs one. */
const ATTEMPTS = 3;

/** The tag of slot 0. */
export const LAST_TAG = '{3560}';

export interface Step {
  /** `*`, or a slot's tag. */
  readonly route: string;
  /** The reply of the slot that went first, if this is a later one. */
  readonly first?: number;
  /** A write that waits for replicas holds up those behind it, so few do. */
  readonly waits: boolean;
}

type Send = (step: Step) => Promise<number>;

/** Returns each slot's reply. */
export async function sweep(driver: Driver, send: Send): Promise<number[]> {
  if (!driver.isCluster) return [await send({ route: '*', waits: true })];
  const tags = tagOfEachSlot().slice(1);
  const first = await firstAnswer(lastOfEachShard(driver, tags), send);
  const owners = (): string => driver.slotOwners().sort().join();
  const replies = [first];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const [ownersBefore, confirming] = [owners(), lastOfEachShard(driver, tags)];
    const sendTo = async (route: string, waits: boolean): Promise<void> => {
      replies.push(await send({ route, first, waits }));
    };
    const others = tags.filter((tag) => !confirming.includes(tag));
    const failures = await sendToAll(others, (tag) => sendTo(tag, false));
    const patienceMs = failures.length > 0 ? 0 : PATIENCE_MS;
    failures.push(...(await sendToAll(confirming, (tag) => sendTo(tag, true), patienceMs)));
    requireNone(failures);
    // A replica that was promoted meanwhile may lack what did not wait.
    if (owners() !== ownersBefore) continue;
    requireNone(await sendToAll([LAST_TAG], (tag) => sendTo(tag, true)));
    return replies;
  }
  throw unreachable('the primaries keep changing: call this again');
}

/** In the order of the slots. */
function tagOfEachSlot(): string[] {
  const tags = new Array<string | undefined>(SLOTS);
  for (let number = 0, found = 0; found < SLOTS; number++) {
    const slot = slotOf(String(number));
    if (tags[slot] !== undefined) continue;
    tags[slot] = `{${number}}`;
    found++;
  }
  return tags as string[];
}

function lastOfEachShard(driver: Driver, tags: string[]): string[] {
  return [...new Map(tags.map((tag) => [driver.shardOf(tag), tag])).values()];
}

/**
 * One slot goes first, and refuses a wrong call once. One shard's outage must not keep the write from
 * the others, nor that it has seen no token with the claim.
 */
async function firstAnswer(tags: string[], send: Send): Promise<number> {
  let refusal: unknown;
  for (const route of tags) {
    try {
      return await send({ route, waits: false });
    } catch (error) {
      const hasNoEffect = error instanceof GuardError && error.code === 'JWTNOEFFECT';
      if (!isOutage(error) && !hasNoEffect) throw error;
      refusal = error;
    }
  }
  throw refusal;
}

/** Returns the last error of each slot that has not taken it. */
async function sendToAll(
  tags: string[],
  send: (tag: string) => Promise<void>,
  patienceMs = PATIENCE_MS,
): Promise<GuardError[]> {
  const failures = new Map<string, GuardError>();
  const sendTo = async (tag: string): Promise<void> => {
    try {
      await send(tag);
      failures.delete(tag);
    } catch (error) {
      if (!(error instanceof GuardError)) throw error;
      failures.set(tag, error);
    }
  };
  await inBatches(tags, sendTo);
  const deadline = performance.now() + patienceMs;
  while (performance.now() < deadline && [...failures.values()].some(isOutage)) {
    await sleep(PAUSE_MS);
    await inBatches([...failures.keys()], sendTo);
  }
  return [...failures.values()];
}

function requireNone(failures: GuardError[]): void {
  const worst = failures.find((error) => !error.isOutage) ?? failures[0];
  if (!worst) return;
  const missing = `${failures.length} of ${SLOTS} slots have not confirmed it`;
  throw new GuardError(
    worst.code,
    `${worst.message} (${missing}: call this again)`,
    worst.isOutage,
  );
}

async function inBatches(tags: string[], sendTo: (tag: string) => Promise<void>): Promise<void> {
  for (let start = 0; start < tags.length; start += SLOTS_AT_ONCE) {
    await Promise.all(tags.slice(start, start + SLOTS_AT_ONCE).map(sendTo));
  }
}
