// The program `redis-jwt`, and a gateway in front of its service.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import { freePort, HOST, PROGRAM, type Server } from './server.js';
import { until } from './wait.js';

/** Runs a line of the manual in a shell, in the server's folder. Resolves to its exit status. */
export async function paste(server: Server, line: string): Promise<unknown> {
  const env = { REDIS_URL: `redis://${HOST}:${server.port}` };
  const command = `echo yes | ${line.replace(/^redis-jwt/, PROGRAM)}`;
  const shell = spawn('/bin/sh', ['-c', command], { cwd: server.directory, env, stdio: 'ignore' });
  return ((await once(shell, 'exit')) as unknown[])[0];
}

/** Returns the service's origin. */
export async function serve(t: TestContext, server: Server, config: string): Promise<string> {
  const [file, address] = [join(server.directory, 'serve.toml'), `${HOST}:${await freePort()}`];
  writeFileSync(file, config);
  const redis = `redis://${HOST}:${server.port}`;
  const words = ['serve', '--redis', redis, '--config', file, '--listen', address];
  const child = spawn(PROGRAM, words, { stdio: 'ignore' });
  await once(child, 'spawn');
  t.after(() => child.kill('SIGKILL'));
  await until('it is ready', async () => (await fetch(`http://${address}/readyz`)).ok);
  return `http://${address}`;
}

/** Forward authentication, as each of the example gateways does it. */
export function gatewayTo(
  service: string,
  policy: string,
  upstream: RequestListener,
): RequestListener {
  return (request, response) => {
    const { url = '', method = '', headers } = request;
    const isOpen = url.startsWith('/.well-known/');
    const { authorization = '', dpop = '' } = headers as Record<string, string>;
    const asked = { authorization, dpop, 'x-forwarded-method': method, 'x-forwarded-uri': url };
    const given = Object.entries(asked).filter(([, value]) => value !== '');
    void fetch(service + (isOpen ? url : `/check/${policy}`), { headers: given }).then(
      async (answer) => {
        if (answer.ok && !isOpen) upstream(request, response);
        else response.writeHead(answer.status, [...answer.headers].flat()).end(await answer.text());
      },
    );
  };
}
