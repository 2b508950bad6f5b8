// Replies as typed values.

import { exactClaims } from './claims/exact.js';
import type {
  AuditRecord,
  Block,
  Cause,
  CheckOptions,
  Explanation,
  Refused,
  Rejection,
  Session,
  SessionStart,
  Verdict,
} from './types.js';

export function toVerdict(reply: unknown): Verdict {
  const parts = reply as [unknown, unknown, Cause | null];
  const [status, detail, cause] = [String(parts[0]), String(parts[1]), parts[2]];
  if (cause) return { status: status as Rejection, detail, cause };
  if (status !== 'valid') return { status: status as Rejection, detail };
  return { status, claims: exactClaims(detail), detail, source: 'redis' };
}

/** The guard always learns a verdict's cause, and hands it on only to a caller who asked for it. */
export function asAsked<V extends Verdict>(verdict: V, { withCause }: CheckOptions): V | Refused {
  if (withCause || verdict.cause === undefined) return verdict;
  return { status: verdict.status, detail: verdict.detail };
}

/** A client may be set to return integers as strings. */
export function toFlag(reply: unknown): boolean {
  return Number(reply) === 1;
}

export function toSessionStart(reply: unknown): SessionStart {
  const [status, version, replaced] = reply as [SessionStart['status'], unknown, string[]];
  return { status, version: Number(version), replaced };
}

export function toSessions(reply: unknown): Session[] {
  return (reply as unknown[]).map(toRecord).map(({ session, started, active, ends, info }) => ({
    session: session as string,
    started: Number(started),
    active: Number(active),
    ends: ends === null ? null : Number(ends),
    info: info as string | null,
  }));
}

export function toBlocks(reply: unknown): Block[] {
  return (reply as unknown[]).map(toRecord).map(({ since, until, ...texts }) => {
    return {
      ...texts,
      since: Number(since),
      until: until === null ? null : Number(until),
    } as Block;
  });
}

export function toAuditRecords(reply: unknown): AuditRecord[] {
  return (reply as string[]).map((json) => JSON.parse(json) as AuditRecord);
}

export function toExplanation(reply: unknown): Explanation {
  const { rules, 'key-names': keyNames, 'honoured-until': until, ...texts } = toRecord(reply);
  return {
    ...texts,
    rules: toRecord(rules),
    keyNames: toRecord(keyNames),
    honouredUntil: until === null ? null : Number(until),
  } as Explanation;
}

/** A map is a flat array in RESP2, and an object in RESP3. */
function toRecord(reply: unknown): Record<string, unknown> {
  if (!Array.isArray(reply)) return { ...(reply as object) };
  const record: Record<string, unknown> = {};
  for (let index = 0; index < reply.length; index += 2) {
    record[String(reply[index])] = reply[index + 1];
  }
  return record;
}
