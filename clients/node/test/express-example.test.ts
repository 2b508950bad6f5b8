import assert from 'node:assert/strict';
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, beforeEach, describe, it } from 'node:test';
import { createClient } from 'redis';
import { startTestServer, type TestServer } from '../src/testing.js';
import { lend, projectWithPackage } from './support/project.js';
import { freePort, HOST, REPOSITORY } from './support/server.js';
import { until } from './support/wait.js';

interface Tokens {
  access: string;
  refresh: string;
}

interface Device {
  session: string;
  info: string;
  current: boolean;
}

describe('the Express example', () => {
  let server: TestServer, project: string, origin: string, app: ChildProcess | undefined;

  before(async () => {
    [server, project] = [await startTestServer(), await projectWithPackage()];
    writeFileSync(join(project, 'secret'), server.secret);
    lend(project, 'express', 'jsonwebtoken', 'redis');
    cpSync(join(REPOSITORY, 'examples/express'), project, {
      recursive: true,
      filter: (path) => !path.endsWith('node_modules'),
    });
    const env = {
      PORT: String(await freePort()),
      REDIS_URL: server.url,
    };
    origin = `http://${HOST}:${env.PORT}`;
    app = spawn(process.execPath, ['server.js'], { cwd: project, env, stdio: 'inherit' });
    await until('the example listens', async () => (await me('')) === 401);
  });
  beforeEach(() => server.reset());
  after(async () => {
    app?.kill();
    await server.stop();
    rmSync(project, { recursive: true });
  });

  const post = (path: string, body: object, bearer = ''): Promise<Response> =>
    fetch(origin + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', authorization: `Bearer ${bearer}` },
      body: JSON.stringify(body),
    });
  const statusOf = async (...request: Parameters<typeof post>): Promise<number> =>
    (await post(...request)).status;
  const tokensFrom = async (path: string, body: object): Promise<Tokens> =>
    (await (await post(path, body)).json()) as Tokens;
  const me = async (bearer: string): Promise<number> =>
    (await fetch(`${origin}/me`, { headers: { authorization: `Bearer ${bearer}` } })).status;

  async function signUp(): Promise<{ name: string; password: string }> {
    const account = { name: randomUUID(), password: randomUUID() };
    assert.equal(await statusOf('/signup', account), 201);
    return account;
  }

  async function loginFrom(account: object, device: string): Promise<Tokens> {
    const headers = { 'content-type': 'application/json', 'user-agent': device };
    const request = { method: 'POST', headers, body: JSON.stringify(account) };
    return (await (await fetch(`${origin}/login`, request)).json()) as Tokens;
  }
  const send = (method: string, path: string, { access }: Tokens): Promise<Response> =>
    fetch(origin + path, { method, headers: { authorization: `Bearer ${access}` } });
  const devicesOf = async (tokens: Tokens): Promise<Device[]> =>
    (await (await send('GET', '/devices', tokens)).json()) as Device[];

  it('logs in only with the password, and not when banned', async () => {
    const account = await signUp();
    assert.equal(await statusOf('/signup', account), 409);
    assert.equal(await statusOf('/login', { ...account, name: ['a'] }), 400);
    assert.equal(await statusOf('/login', { ...account, password: 'wrong' }), 401);
    assert.equal(await me((await tokensFrom('/login', account)).access), 200);
    const support = await createClient({ url: server.url }).connect();
    await support.sendCommand(['JWT.BAN', account.name]);
    support.destroy();
    assert.equal(await statusOf('/login', account), 403);
  });

  it('keeps the two kinds of token apart', async () => {
    const { access, refresh } = await tokensFrom('/login', await signUp());
    assert.deepEqual(
      [await me(refresh), await statusOf('/refresh', { refresh: access })],
      [401, 401],
    );
  });

  it('lets two tabs refresh at once', async () => {
    const first = await tokensFrom('/login', await signUp());
    const tabs = await Promise.all([1, 2].map(() => tokensFrom('/refresh', first)));
    assert.deepEqual(await Promise.all(tabs.map(({ access }) => me(access))), [200, 200]);
  });

  it('logs one device out, and all of them on a new password', async () => {
    const account = await signUp();
    const login = (): Promise<Tokens> => tokensFrom('/login', account);
    const [phone, laptop, tablet] = [await login(), await login(), await login()];
    assert.equal(await statusOf('/logout', {}, phone.access), 204);
    assert.deepEqual([await me(phone.access), await statusOf('/refresh', phone)], [401, 401]);
    assert.equal(await me(tablet.access), 200);

    account.password = randomUUID();
    assert.equal(await statusOf('/password', account, laptop.access), 204);
    assert.deepEqual([await me(tablet.access), await statusOf('/refresh', tablet)], [401, 401]);
    assert.equal(await me((await tokensFrom('/refresh', await login())).access), 200);
  });

  it('lists devices, and lets only their owner sign one out', async () => {
    const account = await signUp();
    const [phone, laptop] = [await loginFrom(account, 'phone'), await loginFrom(account, 'laptop')];
    const stranger = await loginFrom(await signUp(), 'é'.repeat(2000));
    const devices = await devicesOf(laptop);
    assert.deepEqual(
      devices.map(({ info, current }) => [info, current]),
      [
        ['laptop', true],
        ['phone', false],
      ],
    );

    const path = `/devices/${devices[1]?.session ?? ''}`;
    assert.equal((await send('DELETE', path, stranger)).status, 404);
    assert.equal(await me(phone.access), 200);
    assert.equal((await send('DELETE', path, laptop)).status, 204);
    assert.deepEqual([await me(phone.access), await statusOf('/refresh', phone)], [401, 401]);
    assert.deepEqual(await devicesOf(laptop), devices.slice(0, 1));
  });

  it('signs the other devices out', async () => {
    const account = await signUp();
    const [phone, laptop] = [await loginFrom(account, 'phone'), await loginFrom(account, 'laptop')];
    assert.equal(await me(laptop.access), 200);
    assert.deepEqual(await (await send('POST', '/logout-others', phone)).json(), { ended: 1 });
    assert.deepEqual([await me(laptop.access), await statusOf('/refresh', laptop)], [401, 401]);
    const left = await devicesOf(await tokensFrom('/refresh', phone));
    assert.deepEqual(
      left.map(({ info }) => info),
      ['phone'],
    );
  });

  it('keeps five devices, and ends the least recently active', async () => {
    const account = await signUp();
    const oldest = await loginFrom(account, 'oldest');
    for (const device of ['a', 'b', 'c', 'd']) await loginFrom(account, device);
    assert.equal(await me(oldest.access), 200);
    assert.equal((await devicesOf(await loginFrom(account, 'newest'))).length, 5);
    assert.equal(await me(oldest.access), 401);
  });

  it('answers 503 without Redis', async () => {
    const account = await signUp();
    const tokens = await tokensFrom('/login', account);
    await server.stop();
    const statuses = [statusOf('/login', account), statusOf('/refresh', tokens), me(tokens.access)];
    assert.deepEqual(await Promise.all(statuses), [503, 503, 503]);
  });
});
