import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { SECRET } from './tokens.js';
import { until } from './wait.js';

export const HOST = '127.0.0.1';
export const PACKAGE = dirname(fileURLToPath(import.meta.resolve('redis-jwt-guard/package.json')));
export const REPOSITORY = resolve(PACKAGE, '../..');
export const BINARY = process.env.JWT_TEST_SERVER ?? 'redis-server';
const MODULE = resolve(REPOSITORY, process.env.JWT_TEST_MODULE ?? 'target/release/libredis_jwt.so');
export const PROGRAM = resolve(
  REPOSITORY,
  process.env.JWT_TEST_PROGRAM ?? 'target/release/redis-jwt',
);
// For the testing helper.
process.env.JWT_TEST_MODULE = MODULE;

export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, HOST);
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

/** A throwaway server with the module, whose realms `default` and `shop` trust `SECRET`. */
export class Server {
  readonly directory = mkdtempSync(join(tmpdir(), 'redis-jwt-guard-'));
  #process: ChildProcess | undefined;

  private constructor(
    readonly port: number,
    private readonly settings: string[],
  ) {
    const secretFile = join(this.directory, 'secret');
    writeFileSync(secretFile, SECRET);
    const realms = { shop: { 'secret-file': secretFile, issuer: ['shop'] } };
    writeFileSync(join(this.directory, 'realms.json'), JSON.stringify(realms));
    process.setMaxListeners(process.getMaxListeners() + 1);
    process.once('exit', this.#discard);
  }

  static async start(...settings: string[]): Promise<Server> {
    const server = new Server(await freePort(), settings);
    await server.run();
    return server;
  }

  /** Starts the process, also after `kill`. */
  async run(): Promise<void> {
    const config = [
      `bind ${HOST}`,
      `port ${this.port}`,
      'save ""',
      `loadmodule "${MODULE}"`,
      'jwt.secret-file secret',
      'jwt.realms-file realms.json',
      'jwt.logout-audience app',
      ...this.settings,
    ];
    writeFileSync(join(this.directory, 'redis.conf'), config.join('\n'));
    const child = (this.#process = spawn(BINARY, ['redis.conf'], { cwd: this.directory }));
    let log = '';
    for (const output of [child.stdout, child.stderr]) {
      output.on('data', (text: Buffer) => (log += text.toString()));
    }
    await once(child, 'spawn');
    await until(
      'the server starts',
      async () => child.exitCode !== null || (await this.call('PING')) === 'PONG',
    );
    if (child.exitCode !== null) throw new Error(`${BINARY} did not start:\n${log}`);
  }

  /** One command on a connection of its own, as another application would send it. */
  async call(name: string, ...words: (string | number)[]): Promise<unknown> {
    const admin = new Redis(this.port, HOST, { retryStrategy: null, protocol: 2 });
    admin.on('error', () => undefined);
    try {
      return await admin.call(name, ...words);
    } finally {
      if (admin.status !== 'end') admin.disconnect();
    }
  }

  /** The number behind `prefix` in a section of INFO, or 0. */
  async info(section: string, prefix: string): Promise<number> {
    const text = (await this.call('INFO', section)) as string;
    return parseFloat(text.split(`\n${prefix}`)[1] ?? '0');
  }

  /** Returns once this replica has its primary's data. */
  async untilInStep(): Promise<void> {
    await until('the replica is in step', async () =>
      String(await this.call('INFO', 'replication')).includes('master_link_status:up'),
    );
  }

  checksServed(): Promise<number> {
    return this.info('jwt', 'jwt_checks_valid:');
  }

  freeze(): void {
    this.#process?.kill('SIGSTOP');
  }

  thaw(): void {
    this.#process?.kill('SIGCONT');
  }

  async kill(): Promise<void> {
    if (this.#process?.kill('SIGKILL')) await once(this.#process, 'exit');
  }

  async stop(): Promise<void> {
    await this.kill();
    process.off('exit', this.#discard);
    this.#discard();
  }

  readonly #discard = (): void => {
    this.#process?.kill('SIGKILL');
    rmSync(this.directory, { recursive: true, force: true });
  };
}
