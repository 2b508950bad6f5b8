// How a request is refused: RFC 6750 section 3, and RFC 9449 section 7.

import type { Refused } from '../types.js';

export type Scheme = 'Bearer' | 'DPoP';

export interface Refusal {
  readonly status: 401 | 403 | 503;
  readonly header: readonly [name: string, value: string];
  readonly body: { readonly error?: string; readonly error_description: string };
}

const CHALLENGES = {
  Bearer: 'Bearer realm="api"',
  DPoP: 'DPoP algs="ES256 ES384 ES512 EdDSA PS256 PS384 PS512 RS256 RS384 RS512"',
};

const OUTAGE: Refusal = {
  status: 503,
  header: ['Retry-After', '1'],
  body: { error: 'temporarily_unavailable', error_description: 'The token cannot be checked now' },
};

/** All that the challenge's `scope` may be made of. */
const SCOPE_VALUE = /^[\x21\x23-\x5b\x5d-\x7e]+$/;

/** A request without credentials gets no error code in its challenge. */
export function noToken(takesDpop: boolean): Refusal {
  return {
    status: 401,
    header: ['WWW-Authenticate', CHALLENGES.Bearer + (takesDpop ? `, ${CHALLENGES.DPoP}` : '')],
    body: { error_description: 'A bearer token is required' },
  };
}

/** The descriptions are fixed text: a verdict's detail quotes the token and the server's settings. */
export function refusalOf(verdict: Refused, scheme: Scheme, scopes: readonly string[]): Refusal {
  const challenge = (
    status: 401 | 403,
    error: string,
    description: string,
    more = '',
  ): Refusal => ({
    status,
    header: [
      'WWW-Authenticate',
      `${CHALLENGES[scheme]}, error="${error}", error_description="${description}"${more}`,
    ],
    body: { error, error_description: description },
  });
  if (verdict.status === 'unavailable') return OUTAGE;
  if (verdict.status === 'forbidden') {
    // It names the scopes to ask the issuer for, but no roles, which are not asked for.
    const canName = scopes.length > 0 && scopes.every((scope) => SCOPE_VALUE.test(scope));
    const named = canName ? `, scope="${scopes.join(' ')}"` : '';
    return challenge(
      403,
      'insufficient_scope',
      'The token lacks the rights for this request',
      named,
    );
  }
  if (verdict.status === 'bad-proof' && verdict.cause !== 'other-key') {
    return challenge(401, 'invalid_dpop_proof', 'The proof is invalid');
  }
  const description = verdict.status === 'expired' ? 'The token expired' : 'The token is invalid';
  return challenge(401, 'invalid_token', description);
}
