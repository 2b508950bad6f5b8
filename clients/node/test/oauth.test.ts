// DPoP and MCP with software that nobody here wrote: oidc-provider, oauth4webapi and the MCP SDK.

import assert from 'node:assert/strict';
import type { RequestListener } from 'node:http';
import { describe, it, type TestContext } from 'node:test';
import {
  type OAuthClientProvider,
  UnauthorizedError,
} from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { OAuthTokens } from '@modelcontextprotocol/sdk/shared/auth.js';
import express from 'express';
import fastify from 'fastify';
import * as oauth from 'oauth4webapi';
import passport from 'passport';
import { requireToken } from '../src/http/express.js';
import { jwtGuard } from '../src/http/fastify.js';
import { Strategy, type VerifiedCallback } from '../src/http/passport.js';
import type { Guard } from '../src/index.js';
import { Browser } from './support/browser.js';
import { guardOn, nodeRedis, serverFor } from './support/clients.js';
import { listenFor } from './support/http.js';
import { CLIENT_ID, CLIENT_SECRET, OidcProvider } from './support/oidc.js';
import { gatewayTo, serve } from './support/program.js';
import type { Server } from './support/server.js';
import { AGELESS } from './support/verdicts.js';
import { until } from './support/wait.js';

interface Site {
  readonly origin: string;
  readonly issuer: string;
  readonly server: Server;
  readonly guard: Guard;
}

type Protect = (t: TestContext, site: Site) => Promise<RequestListener> | RequestListener;

async function start(t: TestContext, protect: Protect): Promise<Site> {
  const origin = await listenFor(t, (...exchange) => handler(...exchange));
  const { issuer } = await OidcProvider.start(t, { appOrigin: origin, sidInAccessTokens: false });
  const settings = [`jwks-url ${issuer}/jwks`, `issuer ${issuer}`, `audience ${origin}/api`];
  const server = await serverFor(t, ...settings.map((setting) => `jwt.${setting}`));
  const site = { origin, issuer, server, guard: await guardOn(t, nodeRedis(3), server, AGELESS) };
  await until('the keys are in', async () => (await site.guard.serverHealth()).status === 'ok');
  const handler = await protect(t, site);
  return site;
}

function policy(name: string, { origin, issuer }: Site, scope: string[]): string {
  const lines = [`resource = "${origin}/api"`, `authorization-servers = ["${issuer}"]`];
  return [`[policy.${name}]`, ...lines, `scope = ${JSON.stringify(scope)}`, ''].join('\n');
}

const PROTECTIONS: Record<string, Protect> = {
  'redis-jwt serve': async (t, site) => {
    const service = await serve(t, site.server, policy('api', site, ['read']));
    return gatewayTo(service, 'api', (_, response) => response.end());
  },
  Express: (_, { guard, origin }) =>
    express()
      .use(requireToken(guard, { origin }))
      .use('/api', requireToken(guard, { origin, scope: 'read' }), (_, response) => response.end()),
  Fastify: async (_, { guard, origin }) => {
    const app = fastify().register(jwtGuard, { guard, origin });
    await app.get('/api/*', () => '').ready();
    return (request, response) => app.routing(request, response);
  },
  Passport: (_, { guard, origin }) => {
    const verify = (claims: object, done: VerifiedCallback): void => done(null, claims);
    const own = new passport.Passport().use(new Strategy({ guard, origin }, verify));
    const signedIn = own.authenticate('jwt', { session: false }) as express.RequestHandler;
    return express().use(signedIn, (_, response) => response.end());
  },
};

describe('DPoP', () => {
  for (const [name, protect] of Object.entries(PROTECTIONS)) {
    it(`behind ${name}, a stolen token and a stolen proof get nobody in`, async (t) => {
      const { origin, issuer, guard } = await start(t, protect);
      const client = { client_id: CLIENT_ID };
      const sent: Record<string, string>[] = [];
      const holding = async (): Promise<oauth.ProtectedResourceRequestOptions> => ({
        DPoP: oauth.DPoP({}, await oauth.generateKeyPair('ES256')),
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- loopback has no TLS
        [oauth.allowInsecureRequests]: true,
        [oauth.customFetch]: (url, { method, headers, body }) => {
          sent.push(headers);
          return fetch(url, { method, headers, body: body as URLSearchParams | undefined });
        },
      });
      const [holder, thief] = [await holding(), await holding()];
      const provider = { issuer, token_endpoint: `${issuer}/token` };
      const granted = await oauth.clientCredentialsGrantRequest(
        provider,
        client,
        oauth.ClientSecretBasic(CLIENT_SECRET),
        { resource: `${origin}/api`, scope: 'read' },
        holder,
      );
      const { access_token: token } = (await granted.json()) as { access_token: string };
      const url = new URL(`${origin}/api/a%20b?page=2`);
      const outcome = (options: typeof holder): Promise<unknown> =>
        oauth.protectedResourceRequest(token, 'GET', url, undefined, null, options).then(
          ({ status }) => status,
          (error: unknown) => {
            const { cause } = error as oauth.WWWAuthenticateChallengeError;
            return cause.find(({ scheme }) => scheme === 'dpop')?.parameters.error;
          },
        );

      assert.deepEqual([await outcome(holder), await outcome(holder)], [200, 200]);
      const replayed = await fetch(url, { headers: sent.at(-1) });
      assert.match(replayed.headers.get('www-authenticate') ?? '', /invalid_dpop_proof/);
      assert.equal(await outcome(thief), 'invalid_token');
      const asBearer = await fetch(url, { headers: { authorization: `Bearer ${token}` } });
      assert.deepEqual([replayed.status, asBearer.status], [401, 401]);
      await guard.revoke(token);
      assert.equal(await outcome(holder), 'invalid_token');
    });
  }
});

describe('an MCP server behind serve', () => {
  it('leads its client to the provider, then to more scope, and out after a ban', async (t) => {
    let wanted = 'read';
    const mcp: RequestListener = (request, response) => {
      const [server, transport] = [
        new McpServer({ name: 'tools', version: '1' }),
        new StreamableHTTPServerTransport({}),
      ];
      void server.connect(transport).then(() => transport.handleRequest(request, response));
    };
    const { origin, issuer, guard } = await start(t, async (t, site) => {
      const scopes = { read: ['read'], write: ['read', 'write'] };
      const policies = Object.entries(scopes).map(([name, scope]) => policy(name, site, scope));
      const service = await serve(t, site.server, policies.join(''));
      return (...exchange) => gatewayTo(service, wanted, mcp)(...exchange);
    });

    let [tokens, verifier]: [OAuthTokens?, string?] = [];
    let login = new URL(origin);
    const redirectUrl = `${origin}/callback`;
    const authProvider: OAuthClientProvider = {
      redirectUrl,
      clientMetadata: { redirect_uris: [redirectUrl] },
      clientInformation: () => ({ client_id: CLIENT_ID, client_secret: CLIENT_SECRET }),
      tokens: () => tokens,
      saveTokens: (saved) => void (tokens = saved),
      codeVerifier: () => verifier ?? '',
      saveCodeVerifier: (saved) => void (verifier = saved),
      redirectToAuthorization: (url) => void (login = url),
    };
    const transportFor = (): StreamableHTTPClientTransport =>
      new StreamableHTTPClientTransport(new URL(`${origin}/api`), { authProvider });
    const ping = async (transport = transportFor()): Promise<void> => {
      const client = new Client({ name: 'test', version: '1' });
      await client.connect(transport);
      await client.ping().finally(() => client.close());
    };
    const browser = new Browser();
    for (const scope of ['read', 'read write']) {
      const transport = transportFor();
      await assert.rejects(ping(transport), UnauthorizedError);
      assert.deepEqual([login.origin, login.searchParams.get('scope')], [issuer, scope]);
      const answers = { login: 'alice', password: 'any' };
      const { searchParams } = await browser.clickThrough(String(login), redirectUrl, answers);
      await transportFor().finishAuth(searchParams.get('code') ?? '');
      await ping();
      wanted = 'write';
    }
    await guard.ban('alice');
    await assert.rejects(ping(), UnauthorizedError);
  });
});
