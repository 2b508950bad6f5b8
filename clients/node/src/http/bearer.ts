// Bearer and DPoP authentication, apart from any framework.

import type { IncomingMessage } from 'node:http';
import type { Guard } from '../guard.js';
import { asAsked } from '../replies.js';
import type { Accepted, CheckOptions, Refused, Verdict } from '../types.js';
import { FUNCTION, ORIGIN, type Schema, validate } from '../validate.js';
import { CHECK, listOf } from '../words.js';
import { noToken, type Refusal, refusalOf } from './refusal.js';

/** What an accepted request carries as `request.jwt`. */
export interface Authentication extends Accepted {
  readonly token: string;
}

export type BearerRequest = Pick<IncomingMessage, 'headers' | 'method' | 'url'> & {
  /** The path before a router took its own part off. */
  readonly originalUrl?: string;
  jwt?: Authentication;
};

export type Checker = Pick<Guard, 'check'> & Partial<Pick<Guard, 'prove'>>;

export interface BearerOptions extends CheckOptions {
  /** The service's public origin, such as `https://api.example.com`. It turns on DPoP. */
  readonly origin?: string;
  /** Gets the detail that the caller does not, for the application's log. */
  readonly onRefusal?: (verdict: Refused, request: BearerRequest) => void;
}

export const BEARER_OPTIONS: Schema<BearerOptions> = {
  ...CHECK,
  origin: ORIGIN,
  onRefusal: FUNCTION,
};

/** Throws on a set-up that would guard nothing, or less than it says. */
export function validateSetUp(guard: Checker, options: BearerOptions): void {
  if (typeof (guard as Partial<Guard> | undefined)?.check !== 'function') {
    throw new TypeError('the adapter takes a guard: await createGuard(...)');
  }
  validate(options, BEARER_OPTIONS);
}

export function tokenAfter(scheme: RegExp, request: BearerRequest): string | undefined {
  return scheme.exec(request.headers.authorization ?? '')?.[1];
}

export const BEARER = /^Bearer +(.+)/i;
const DPOP = /^DPoP +(.+)/i;

/** A proof works once, and a request may pass a global guard and then its route's. */
const PROVEN_URLS = new WeakMap<BearerRequest, string>();

/** Sets `request.jwt`, or returns the response that refuses the request. */
export async function authenticate(
  guard: Checker,
  request: BearerRequest,
  options: BearerOptions,
  bearerToken = (): string | undefined => tokenAfter(BEARER, request),
): Promise<Refusal | undefined> {
  const { realm, claims, typ, noClaim, scope, anyOf, bound, withCause, origin } = options;
  const demands = { realm, claims, typ, noClaim, scope, anyOf, bound, withCause };
  // The compiler sees to it that no option is left behind.
  demands satisfies Record<keyof CheckOptions, unknown>;
  const proven = origin === undefined ? undefined : tokenAfter(DPOP, request);
  const token = proven ?? bearerToken();
  if (token === undefined) return noToken(origin !== undefined);

  let verdict: Verdict;
  if (proven !== undefined && guard.prove) {
    const [proof, method] = [String(request.headers.dpop ?? ''), request.method ?? ''];
    const url = urlOf(request, origin ?? '');
    verdict =
      PROVEN_URLS.get(request) === url
        ? await guard.check(token, { ...demands, bound: true })
        : await guard.prove(token, proof, method, url, { ...demands, withCause: true });
    if (verdict.status === 'valid') PROVEN_URLS.set(request, url);
  } else {
    // RFC 9449 section 7.2: `bound` is for mutual TLS, and lets no DPoP-bound token in as Bearer.
    if (bound) demands.noClaim = [...listOf(noClaim), '/cnf/jkt'];
    verdict = await guard.check(token, demands);
  }
  if (verdict.status === 'valid') {
    request.jwt = { ...verdict, token };
    return undefined;
  }
  options.onRefusal?.(asAsked(verdict, options), request);
  return refusalOf(verdict, proven === undefined ? 'Bearer' : 'DPoP', listOf(scope));
}

/** Neither the client's `Host` counts, nor a host in its request line. */
function urlOf(request: BearerRequest, origin: string): string {
  const [path = ''] = (request.originalUrl ?? request.url ?? '').split('?', 1);
  return origin.replace(/\/$/, '') + (path.startsWith('/') ? path : `/${path}`);
}
