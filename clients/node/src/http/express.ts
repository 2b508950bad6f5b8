import type { ServerResponse } from 'node:http';
import {
  authenticate,
  type Authentication,
  type BearerOptions,
  type BearerRequest,
  type Checker,
  validateSetUp,
} from './bearer.js';

export type { Authentication, BearerOptions, BearerRequest };

declare global {
  // eslint-disable-next-line @typescript-eslint/no-namespace -- how Express's types are extended
  namespace Express {
    interface Request {
      jwt?: Authentication;
    }
  }
}

export type Middleware = (
  request: BearerRequest,
  response: ServerResponse,
  next: (error?: unknown) => void,
) => void;

/** Sets `request.jwt`, or answers 401, 403 or 503. A fault goes to the error handler. */
export function requireToken(guard: Checker, options: BearerOptions = {}): Middleware {
  validateSetUp(guard, options);
  return (request, response, next) => {
    authenticate(guard, request, options)
      .then((refusal) => {
        if (!refusal) {
          next();
          return;
        }
        response.statusCode = refusal.status;
        response.setHeader(...refusal.header).setHeader('Content-Type', 'application/json');
        response.end(JSON.stringify(refusal.body));
      })
      .catch(next);
  };
}
