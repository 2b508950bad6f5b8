// A Passport strategy in the place of passport-jwt's.

import type { ServerResponse } from 'node:http';
import type { Guard } from '../guard.js';
import type { Claims, Refused } from '../types.js';
import { BOOLEAN, FUNCTION, OBJECT, validate } from '../validate.js';
import {
  authenticate,
  type Authentication,
  BEARER,
  BEARER_OPTIONS,
  type BearerOptions,
  type BearerRequest,
  type Checker,
  tokenAfter,
  validateSetUp,
} from './bearer.js';
import type { Refusal } from './refusal.js';

export type { Authentication, BearerRequest };

/* eslint-disable @typescript-eslint/no-explicit-any -- as loose as passport-jwt's types */
export interface StrategyOptions extends BearerOptions {
  readonly guard: Guard;
  /** One of passport-jwt's `ExtractJwt`. The default reads `Authorization: Bearer`. */
  readonly jwtFromRequest?: (request: any) => string | null;
  readonly passReqToCallback?: boolean;
  /** Spends a refresh token with `guard.refresh`, in place of a check. */
  readonly refresh?: boolean;
}

export type VerifiedCallback = (error: unknown, user?: unknown, info?: unknown) => void;
export type VerifyCallback =
  | ((claims: any, done: VerifiedCallback) => unknown)
  | ((request: any, claims: any, done: VerifiedCallback) => unknown);
/* eslint-enable @typescript-eslint/no-explicit-any */

const OWN_OPTIONS = {
  guard: OBJECT,
  jwtFromRequest: FUNCTION,
  passReqToCallback: BOOLEAN,
  refresh: BOOLEAN,
};

/** Passport runs a copy that it makes with `Object.create`, so there are no `#private` members. */
export class Strategy {
  name = 'jwt';
  // Passport puts these on that copy.
  declare success: (user: unknown, info?: unknown) => void;
  declare fail: (info: unknown) => void;
  declare error: (error: unknown) => void;

  private readonly checker: Checker;

  constructor(
    private readonly options: StrategyOptions,
    private readonly verify: VerifyCallback,
  ) {
    validate(options, { ...BEARER_OPTIONS, ...OWN_OPTIONS });
    validateSetUp(options.guard, {});
    if (typeof verify !== 'function') throw new TypeError('the strategy takes a verify callback');
    const { guard, refresh, origin } = options;
    if (refresh && origin) throw new TypeError('refresh checks no proof, so it takes no origin');
    this.checker = refresh ? { check: (...call) => guard.refresh(...call) } : guard;
  }

  authenticate(request: BearerRequest): void {
    const { jwtFromRequest, onRefusal } = this.options;
    const extract = (): string | undefined =>
      jwtFromRequest ? jwtFromRequest(request) || undefined : tokenAfter(BEARER, request);
    let refused: Refused | undefined;
    const note = (verdict: Refused): void => {
      refused = verdict;
      onRefusal?.(verdict, request);
    };
    authenticate(this.checker, request, { ...this.options, onRefusal: note }, extract)
      .then((refusal) => (refusal ? this.refuse(request, refusal, refused) : this.admit(request)))
      .catch((error: unknown) => this.error(error));
  }

  private admit(request: BearerRequest): unknown {
    const done: VerifiedCallback = (error, user, info) => {
      if (error) this.error(error);
      else if (user) this.success(user, info);
      else this.fail(info);
    };
    // Applications add to what they get, and a cached verdict is shared.
    const claims: Claims = structuredClone(request.jwt?.claims ?? {});
    const first = this.options.passReqToCallback ? [request] : [];
    return (this.verify as (...all: unknown[]) => unknown)(...first, claims, done);
  }

  /** NestJS answers 401 to any failure, so an outage and too few rights are errors with a status. */
  private refuse(request: BearerRequest, refusal: Refusal, verdict: Refused | undefined): void {
    const { status, header, body } = refusal;
    (request as { res?: ServerResponse }).res?.setHeader(...header);
    const error = new Error(body.error_description);
    if (status !== 401) {
      this.error(Object.assign(error, { status, statusCode: status, expose: true }));
      return;
    }
    // The names that applications know from passport-jwt.
    if (verdict)
      error.name = verdict.status === 'expired' ? 'TokenExpiredError' : 'JsonWebTokenError';
    this.fail(error);
  }
}
