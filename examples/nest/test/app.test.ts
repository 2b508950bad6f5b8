import assert from 'node:assert/strict';
import { after, beforeEach, describe, it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { startTestServer } from 'redis-jwt-guard/testing';
import type { Tokens } from '../src/auth.controller.js';

const [secret, refreshSecret] = ['for access tokens', 'for refresh tokens'];
const redis = await startTestServer({ secret, refreshSecret });
Object.assign(process.env, {
  REDIS_URL: redis.url,
  JWT_SECRET: secret,
  JWT_REFRESH_SECRET: refreshSecret,
});
// Loaded only now, since it reads REDIS_URL.
const { AppModule } = await import('../src/app.module.js');
// eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- Nest's own way
const app = await NestFactory.create(AppModule, { logger: false, abortOnError: false });
await app.listen(0, '127.0.0.1');
const origin = await app.getUrl();

function send(path: string, token = '', body?: object): Promise<Response> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  return fetch(origin + path, {
    method: body ? 'POST' : 'GET',
    headers,
    body: JSON.stringify(body),
  });
}

const statusOf = async (...call: Parameters<typeof send>): Promise<number> =>
  (await send(...call)).status;
const tokensOf = async (path: string, body: object): Promise<Tokens> =>
  (await (await send(path, '', body)).json()) as Tokens;
const logIn = (name: string): Promise<Tokens> =>
  tokensOf('/auth/login', { name, password: 'change-me' });
const askGraph = async (token: string): Promise<unknown> =>
  ((await (await send('/graphql', token, { query: '{ me }' })).json()) as { data: unknown }).data;

describe('the application', () => {
  beforeEach(redis.reset);
  after(() => app.close());

  it('guards every route but the public ones, GraphQL too, and reads roles', async () => {
    const [admin, guest] = [await logIn('admin'), await logIn('guest')];
    assert.equal(await statusOf('/auth/login', '', { name: 'admin', password: 'wrong' }), 401);
    assert.deepEqual([await statusOf('/me'), await statusOf('/me', guest.access)], [401, 200]);
    assert.deepEqual(
      [await statusOf('/admin', guest.access), await statusOf('/admin', admin.access)],
      [403, 200],
    );
    assert.deepEqual([await askGraph(guest.access), await askGraph('')], [{ me: 2 }, null]);
  });

  it('keeps the two kinds of token apart', async () => {
    const { access, refresh } = await logIn('guest');
    assert.equal(await statusOf('/me', refresh), 401);
    assert.equal(await statusOf('/auth/refresh', '', { refresh: access }), 401);
  });

  it('lets two tabs refresh at once', async () => {
    const first = await logIn('guest');
    const tabs = await Promise.all([1, 2].map(() => tokensOf('/auth/refresh', first)));
    assert.deepEqual(
      await Promise.all(tabs.map(({ access }) => statusOf('/me', access))),
      [200, 200],
    );
  });

  it('logs one device out, and then all', async () => {
    const [phone, laptop, tablet] = [
      await logIn('guest'),
      await logIn('guest'),
      await logIn('guest'),
    ];
    const statusesOf = async (device: Tokens): Promise<unknown[]> => [
      await statusOf('/me', device.access),
      await askGraph(device.access),
      await statusOf('/auth/refresh', '', device),
    ];
    assert.equal(await statusOf('/auth/logout', phone.access, {}), 204);
    assert.deepEqual(await statusesOf(phone), [401, null, 401]);
    assert.equal(await statusOf('/auth/logout-everywhere', laptop.access, {}), 204);
    assert.deepEqual(await statusesOf(tablet), [401, null, 401]);
    assert.deepEqual(await statusesOf(await logIn('guest')), [200, { me: 2 }, 201]);
  });

  it('answers 503 without Redis, so that nobody drops her tokens', async () => {
    const tokens = await logIn('guest');
    await redis.stop();
    assert.equal(await statusOf('/me', tokens.access), 503);
    assert.equal(await statusOf('/auth/refresh', '', tokens), 503);
    assert.equal(await statusOf('/auth/login', '', { name: 'guest' }), 503);
  });
});
