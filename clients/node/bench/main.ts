// Prints progress on stderr and Markdown on stdout. It is compiled by tsc, as the package is.

import { createClient } from 'redis';
import { createGuard } from '../src/index.js';
import { HOST, Server } from '../test/support/server.js';
import { benchBurst } from './burst.js';
import { benchCache } from './cache.js';
import { progress, table } from './measure.js';
import { benchProofs } from './proofs.js';
import { benchPropagation } from './propagation.js';
import { benchService } from './service.js';
import { benchWebSocket } from './websocket.js';

const server = await Server.start('enable-debug-command yes');
console.log(await benchService(server));
console.log(await benchProofs());

const client = await createClient({ socket: { host: HOST, port: server.port } }).connect();
const admin = await createGuard({ client, timeoutMs: 10_000 });
const rows = [
  ...(await benchCache(server, client)),
  await benchPropagation(server, admin),
  await benchBurst(server, client),
  await benchWebSocket(server, client, admin),
];
console.log(
  `\n### The guard's cache and watches\n\nNode ${process.version}, node-redis, loopback.\n`,
);
console.log(table(['Figure', 'Guard', 'Peer', 'Ratio', 'Target'], rows));

client.destroy();
await server.stop();
progress('done');
