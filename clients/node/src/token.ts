// What can be told of a token without verifying it.

import type { Claims } from './types.js';

/** Rules out the wrappings that the module takes off: a hash tag, spaces and `Bearer `. */
const BARE_START = /^(?:[\w.-]{7}|[\w.-]*$)/;

/** Without braces or half surrogate pairs, which clients and server would hash differently. */
const SAFE_TAG = /^[^{}\p{Cs}]{1,200}$/u;

/** Any slot will do for a token that names none: the server rejects it, or tells its tag. */
const ANY_TAG = '0';

/**
 * Why a token must not be sent, if so. One so long that the server closes the connection would look
 * like an outage. A wrapped one could pick its own route, and would be cached under a wrong hash.
 */
export function flawOf(token: unknown, maxBytes: number): string | undefined {
  if (typeof token !== 'string') return 'the token is not a string';
  if (token.length > maxBytes) return `the token is longer than maxTokenBytes, ${maxBytes}`;
  return BARE_START.test(token) ? undefined : 'the token does not start with base64url';
}

export function isObject(value: unknown): value is Claims {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function unverified(token: string, part: 'header' | 'payload'): Claims {
  const segment = token.split('.', 2)[part === 'header' ? 0 : 1] ?? '';
  try {
    const value: unknown = JSON.parse(Buffer.from(segment, 'base64url').toString());
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

export function guessTag(token: string, subjectClaim: string): string {
  const payload = unverified(token, 'payload');
  const name = payload[subjectClaim] ?? payload.jti;
  if (typeof name === 'number') return String(name);
  return typeof name === 'string' && SAFE_TAG.test(name) ? name : ANY_TAG;
}

/** As in the module, a value that is no string stands for its JSON text. */
export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
