// Which tokens an event covers. The server's claim names are settings, and may be paths, so every
// value in a token counts as a name of it: dropping too much costs a round trip, too little a
// revocation.

import { createHash } from 'node:crypto';
import { isObject, parsed, valuesIn } from '../token.js';
import type { Claims } from '../types.js';

export type Coverage = readonly string[] | 'everything';

/**
 * A failed `JSON.parse` costs ten times the rest of an event, so it is not tried on a UUID that
 * happens to start with a digit or a brace.
 */
const LOOKS_LIKE_JSON = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$|\[|\{\s*["}])/;

export function namesOfToken(token: string, claims: Claims): string[] {
  return [...new Set(leavesOf(claims)), hashedIdOf(token)];
}

/** The id that the module gives a token without one. */
export function hashedIdOf(token: string): string {
  const signed = token.slice(0, token.lastIndexOf('.'));
  return `sha256:${createHash('sha256').update(signed).digest('hex')}`;
}

export function coverageOf(message: string): Coverage {
  const event = parsed(message);
  if (!isObject(event)) return 'everything';
  // These end no token.
  if (event.event === 'evict' || event.event === 'unblock' || event.event === 'adopt') return [];
  // A cutoff or block on a claim names its value. A loss, or one on a realm or a key, names nothing.
  const fields = [event.value, event.subject, event.id, event.session];
  const names: string[] = [];
  for (const field of fields) {
    if (typeof field === 'string') names.push(...spellings(field));
    else if (field !== undefined) return 'everything';
  }
  return names.length > 0 ? names : 'everything';
}

/**
 * An event spells a claim that is no string as the token did, while `JSON.parse` has rounded the
 * cached one's numbers. Parsing the name does the same to both. A token that has a whole object or
 * array has each leaf of it, so one leaf finds that token.
 */
export function spellings(name: string): string[] {
  const value = LOOKS_LIKE_JSON.test(name) ? parsed(name) : undefined;
  return value === undefined ? [name] : [name, ...leavesOf(value).slice(-1)];
}

/** The texts of the values that have nothing inside them. */
function leavesOf(root: unknown): string[] {
  return valuesIn(root)
    .filter((value) => typeof value !== 'object' || Object.keys(value ?? {}).length === 0)
    .map((leaf) => (typeof leaf === 'string' ? leaf : JSON.stringify(leaf)));
}
