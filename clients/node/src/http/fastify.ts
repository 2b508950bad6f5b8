import type { FastifyInstance, onRequestHookHandler } from 'fastify';
import {
  authenticate,
  type Authentication,
  type BearerOptions,
  type BearerRequest,
  type Checker,
  validateSetUp,
} from './bearer.js';

export type { Authentication, BearerOptions, BearerRequest };

declare module 'fastify' {
  interface FastifyRequest {
    jwt?: Authentication;
  }
}

export interface PluginOptions extends BearerOptions {
  readonly guard: Checker;
}

/**
 * An `onRequest` hook for one route. Sets `request.jwt`, or answers 401, 403 or 503. A fault goes
 * to the error handler.
 */
export function requireToken(guard: Checker, options: BearerOptions = {}): onRequestHookHandler {
  validateSetUp(guard, options);
  // Not async: without `done` no handler runs, however long the refusal takes to send.
  return (request, reply, done) => {
    authenticate(guard, request, options)
      .then((refusal) => {
        if (!refusal) {
          done();
          return;
        }
        reply.code(refusal.status).header(...refusal.header);
        // As text, which a route's response schema leaves alone.
        reply.type('application/json').send(JSON.stringify(refusal.body));
      })
      .catch(done);
  };
}

/** Does what `requireToken` does, for every route of the context that registers it. */
export function jwtGuard(app: FastifyInstance, options: PluginOptions): Promise<void> {
  // Fastify reports a plugin's rejection from `register`.
  return new Promise((resolve) => {
    const { guard, ...demands } = options;
    app.addHook('onRequest', requireToken(guard, demands));
    resolve();
  });
}

// Otherwise the plugin gets a context of its own, which has no route to guard.
Object.assign(jwtGuard, { [Symbol.for('skip-override')]: true });
