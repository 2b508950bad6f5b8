import assert from 'node:assert/strict';
import { createHash, generateKeyPairSync, randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { TestContext } from 'node:test';
import Provider, { type Configuration, type JWK } from 'oidc-provider';
import type { Browser } from './browser.js';
import { listenFor } from './http.js';

export const API = 'urn:example:api';
export const CLIENT_ID = 'app';
export const CLIENT_SECRET = randomUUID();

export interface ProviderOptions {
  /** The application, which takes logout tokens at `/logout`. */
  readonly appOrigin: string;
  readonly sidInAccessTokens: boolean;
  /** A user's `tenant` claim. */
  readonly tenantOf?: (user: string) => string;
}

/** npm's oidc-provider on loopback, with its own login pages and one client. */
export class OidcProvider {
  issuer = '';
  #keys: JWK[] = [];
  #handle: ((request: IncomingMessage, response: ServerResponse) => unknown) | undefined;
  #adapter: Configuration['adapter'];

  private constructor(private readonly options: ProviderOptions) {}

  static async start(t: TestContext, options: ProviderOptions): Promise<OidcProvider> {
    const provider = new OidcProvider(options);
    provider.issuer = await listenFor(t, (...exchange) => provider.#handle?.(...exchange));
    provider.rotateKey();
    return provider;
  }

  /** Signs with a new key from now on, and still publishes the older ones. */
  rotateKey(): void {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    this.#restart([{ ...privateKey.export({ format: 'jwk' }), kid: randomUUID() }, ...this.#keys]);
  }

  withdrawOlderKeys(): void {
    this.#restart(this.#keys.slice(0, 1));
  }

  /** The authorization-code flow. Returns the access token. */
  async logIn(browser: Browser, user: string): Promise<string> {
    const verifier = randomUUID() + randomUUID();
    const client = { client_id: CLIENT_ID, redirect_uri: `${this.options.appOrigin}/callback` };
    const query = new URLSearchParams({
      ...client,
      response_type: 'code',
      scope: 'openid read',
      resource: API,
      code_challenge: createHash('sha256').update(verifier).digest('base64url'),
      code_challenge_method: 'S256',
    });
    const { searchParams } = await browser.clickThrough(
      `${this.issuer}/auth?${query.toString()}`,
      client.redirect_uri,
      { login: user, password: 'any' },
    );
    const response = await fetch(`${this.issuer}/token`, {
      method: 'POST',
      headers: { authorization: `Basic ${btoa(`${CLIENT_ID}:${CLIENT_SECRET}`)}` },
      body: new URLSearchParams({
        grant_type: 'authorization_code',
        code: searchParams.get('code') ?? '',
        code_verifier: verifier,
        redirect_uri: client.redirect_uri,
        resource: API,
      }),
    });
    const tokens = (await response.json()) as { access_token?: string };
    assert.ok(tokens.access_token, JSON.stringify(tokens));
    return tokens.access_token;
  }

  /** Resolves after the application has answered the logout token. */
  async logOut(browser: Browser): Promise<void> {
    const page = `${this.issuer}/session/end`;
    await browser.clickThrough(page, `${page}/success`, { logout: 'yes' });
  }

  /** The provider takes its keys at its start only. Its sessions carry over, as in a database. */
  #restart(keys: JWK[]): void {
    this.#keys = keys;
    const provider = new Provider(this.issuer, {
      ...configurationFor(this.options),
      jwks: { keys },
      ...(this.#adapter && { adapter: this.#adapter }),
    });
    this.#adapter ??= (model) =>
      (provider[model as 'Session'] as unknown as { adapter: never }).adapter;
    this.#handle = provider.callback();
  }
}

/** The defaults, but for JWTs as access tokens and for back-channel logout. */
function configurationFor({
  appOrigin,
  sidInAccessTokens,
  tenantOf,
}: ProviderOptions): Configuration {
  const logoutUrl = `${appOrigin}/logout`;
  return {
    clients: [
      {
        client_id: CLIENT_ID,
        client_secret: CLIENT_SECRET,
        redirect_uris: [`${appOrigin}/callback`],
        grant_types: ['authorization_code', 'client_credentials'],
        backchannel_logout_uri: logoutUrl,
        backchannel_logout_session_required: true,
      },
    ],
    features: {
      clientCredentials: { enabled: true },
      backchannelLogout: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: 'read write', accessTokenFormat: 'jwt' }),
      },
    },
    extraTokenClaims: (_, token) => ({
      sid: sidInAccessTokens && 'sid' in token ? token.sid : undefined,
      tenant: 'accountId' in token ? tenantOf?.(token.accountId) : undefined,
    }),
    // The default does not call loopback. This calls the test's application, and nothing else.
    fetch(url, request) {
      assert.equal(url, logoutUrl);
      return fetch(logoutUrl, { method: 'POST', headers: request?.headers, body: request?.body });
    },
  };
}
