// Which tokens an event covers. The server's claim names are settings, so every top-level claim
// counts as a name of its token: dropping too much costs a round trip, too little a revocation.

import { createHash } from 'node:crypto';
import { isObject, textOf } from '../token.js';
import type { Claims } from '../types.js';

export type Coverage = readonly string[] | 'everything';

export function namesOfToken(token: string, claims: Claims): ReadonlySet<string> {
  const signed = token.slice(0, token.lastIndexOf('.'));
  const hashedId = `sha256:${createHash('sha256').update(signed).digest('hex')}`;
  return new Set(Object.values(claims).map(textOf)).add(hashedId);
}

export function coverageOf(message: string): Coverage {
  const event = parse(message);
  if (!isObject(event)) return 'everything';
  // An eviction ends no token.
  if (event.event === 'evict') return [];
  const names = [event.subject, event.id, event.session].filter((name) => name !== undefined);
  const isReadable = names.length > 0 && names.every((name) => typeof name === 'string');
  try {
    return isReadable ? names.flatMap(spellings) : 'everything';
  } catch {
    return 'everything';
  }
}

/**
 * An event spells a claim that is no string as the token did, while `JSON.parse` has rounded the
 * cached one's numbers and dropped its spaces. Parsing the name does the same to both.
 */
function spellings(name: string): string[] {
  const value = /^[-\d[{]/.test(name) ? parse(name) : undefined;
  return value === undefined ? [name] : [name, textOf(value)];
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
