// A real server with the installed module, for an application's own tests.

import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { STRING, STRINGS_BY_NAME, validate } from './validate.js';

const HOST = '127.0.0.1';
const PATIENCE_MS = 20_000;

export interface TestServerOptions {
  /** The HMAC secret that your tests sign with. The default is a random one. */
  readonly secret?: string;
  /** A second one, for refresh tokens. */
  readonly refreshSecret?: string;
  /** The module's settings, such as `{ 'subject-claim': 'user_id' }`. Paths must be absolute. */
  readonly settings?: Readonly<Record<string, string>>;
}

export interface TestServer {
  readonly url: string;
  readonly port: number;
  readonly secret: string;
  /** Forgets every revocation. Connections stay open. */
  readonly reset: () => Promise<void>;
  /** The server also ends with this process. */
  readonly stop: () => Promise<void>;
}

export async function startTestServer(options: TestServerOptions = {}): Promise<TestServer> {
  validate(options, { secret: STRING, refreshSecret: STRING, settings: STRINGS_BY_NAME });
  const { secret = randomBytes(32).toString('hex'), refreshSecret, settings } = options;
  const [binary, module, port] = [findServer(), findModule(), await freePort()];
  const folder = mkdtempSync(join(tmpdir(), 'redis-jwt-test-'));
  const all: Record<string, string> = { 'allow-weak-keys': 'yes', 'secret-encoding': 'raw' };
  for (const [name, value] of Object.entries({ secret, 'refresh-secret': refreshSecret })) {
    if (value === undefined) continue;
    writeFileSync(join(folder, name), value);
    all[`${name}-file`] = name;
  }
  const lines = Object.entries({ ...all, ...settings }).map(
    ([name, value]) => `jwt.${name} ${JSON.stringify(value)}`,
  );
  const own = [`bind ${HOST}`, `port ${port}`, 'save ""', 'logfile log'];
  const config = [...own, `loadmodule ${JSON.stringify(module)}`, ...lines];
  writeFileSync(join(folder, 'redis.conf'), config.join('\n'));

  const child = spawn(binary, ['redis.conf'], { cwd: folder, stdio: 'ignore' });
  const discard = (): void => {
    process.off('exit', discard);
    child.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  process.once('exit', discard);
  const stop = async (): Promise<void> => {
    child.ref();
    if (child.kill('SIGKILL')) await once(child, 'exit');
    discard();
  };
  if (!(await untilReady(child, port))) {
    const log = existsSync(join(folder, 'log')) ? readFileSync(join(folder, 'log'), 'utf8') : '';
    await stop();
    throw new Error(`${binary} did not start. It must be Redis 7.0 or later, or Valkey.\n${log}`);
  }
  child.unref();
  const reset = async (): Promise<void> => {
    // A flush is a loss, which would refuse the tokens that a test dates in the past.
    const replies = await ask(port, 'FLUSHALL\r\nJWT.ADOPT *');
    if (replies.includes('\n-')) throw new Error(`the server was not reset: ${replies}`);
  };
  return { url: `redis://${HOST}:${port}`, port, secret, reset, stop };
}

function findServer(): string {
  const { JWT_TEST_SERVER: named, PATH = '' } = process.env;
  const names = named ? [named] : ['redis-server', 'valkey-server'];
  const placesOf = (name: string): string[] =>
    name.includes('/') ? [resolve(name)] : PATH.split(delimiter).map((it) => resolve(it, name));
  const found = names.flatMap(placesOf).find(existsSync);
  if (found !== undefined) return found;
  throw new Error(
    `there is no ${names.join(' or ')}: install one, as with "apt install redis-server", or name it in JWT_TEST_SERVER`,
  );
}

function findModule(): string {
  const { JWT_TEST_MODULE: named } = process.env;
  const installed = ['/usr/local', '/usr'].map((it) => `${it}/lib/redis/modules/libredis_jwt.so`);
  const places = named ? [resolve(named)] : installed;
  const found = places.find(existsSync);
  if (found !== undefined) return found;
  throw new Error(
    `there is no ${places.join(' or ')}: run "make && sudo make install" in redis-jwt's source, or name the file in JWT_TEST_MODULE`,
  );
}

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, HOST);
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

async function untilReady(child: ChildProcess, port: number): Promise<boolean> {
  await once(child, 'spawn');
  const deadline = performance.now() + PATIENCE_MS;
  while (child.exitCode === null && performance.now() < deadline) {
    if ((await ask(port, 'JWT.HEALTH').catch(() => '')).startsWith('+OK')) return true;
    await sleep(5);
  }
  return false;
}

/** Inline commands, so that no client library is needed. */
function ask(port: number, commands: string): Promise<string> {
  const socket = connect(port, HOST);
  socket.write(`${commands}\r\nQUIT\r\n`);
  return text(socket);
}
