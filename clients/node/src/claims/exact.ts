import { isInteger, parse } from 'lossless-json';
import type { Claims, Name } from '../types.js';

/** No shorter integer is rounded. */
const MANY_DIGITS = /(?<![.\d])\d{16}/;

/** An integer that a `number` would round stays a string of its digits, which is the same name. */
export function exactClaims(payload: string): Claims {
  if (!MANY_DIGITS.test(payload)) return JSON.parse(payload) as Claims;
  const claims = parse(payload, null, {
    parseNumber: (text) => (isInteger(text) && !Number.isSafeInteger(+text) ? text : +text),
    onDuplicateKey: ({ newValue }) => newValue,
  });
  // The parser builds its strings letter by letter, which would take many times their size.
  return structuredClone(claims) as Claims;
}

/** As the module spells a subject, an id or a session. */
export function spelt(name: Name): string {
  if (typeof name === 'number' && !Number.isSafeInteger(name)) {
    throw new TypeError('a number this large or with a fraction may be rounded: pass a string');
  }
  return typeof name === 'number' || typeof name === 'bigint' ? String(name) : name;
}
