// The module's reading of a check's options, for when the module cannot be asked.

import { writtenPayload } from '../token.js';
import type { CheckOptions, Refused } from '../types.js';
import { listOf } from '../words.js';
import { wrongKind } from './kind.js';
import { findClaim } from './path.js';
import { RepeatedName, type Written } from './written.js';

/** Says nothing of the signature. `forbidden` comes last, since it calls the token good. */
export function unmetDemand(token: string, options: CheckOptions): Refused | undefined {
  const payload = writtenPayload(token);
  if (!payload) return { status: 'malformed', detail: 'the payload is no JSON object' };
  try {
    const wrong = wrongKind(token, payload, options) ?? wrongClaim(payload, options);
    if (wrong !== undefined) return { status: 'wrong-claim', detail: wrong };
    const lacking = lackingRight(payload, options);
    return lacking === undefined ? undefined : { status: 'forbidden', detail: lacking };
  } catch (error) {
    if (error instanceof RepeatedName) return { status: 'malformed', detail: error.message };
    throw error;
  }
}

function wrongClaim(payload: Written, { claims = {}, noClaim }: CheckOptions): string | undefined {
  for (const [name, wanted] of Object.entries(claims)) {
    if (!textsOf(findClaim(payload, name)).has(wanted)) {
      return `the claim ${name} does not hold ${wanted}`;
    }
  }
  const unwanted = listOf(noClaim).find((name) => findClaim(payload, name)?.isNull === false);
  return unwanted === undefined ? undefined : `the token has the claim ${unwanted}`;
}

function lackingRight(payload: Written, { scope, anyOf = {} }: CheckOptions): string | undefined {
  if (scope !== undefined) {
    const granted = new Set(['scope', 'scp'].flatMap((name) => scopesIn(payload.child(name))));
    const lacking = listOf(scope).find((wanted) => !granted.has(wanted));
    if (lacking !== undefined) return `the scope lacks ${lacking}`;
  }
  for (const [name, values] of Object.entries(anyOf)) {
    const held = textsOf(findClaim(payload, name));
    if (!values.some((wanted) => held.has(wanted))) {
      return `the claim ${name} holds none of ${values.join(', ')}`;
    }
  }
  return undefined;
}

function textsOf(claim: Written | undefined): Set<string> {
  return new Set(claim?.items().flatMap((item) => item.text ?? []));
}

function scopesIn(claim: Written | undefined): string[] {
  return claim?.isString ? (claim.text?.split(' ') ?? []) : [...textsOf(claim)];
}
