import { randomUUID } from 'node:crypto';
import slotOf from 'cluster-key-slot';
import { freePort, HOST, Server } from './server.js';
import { until } from './wait.js';

const SLOTS = 16_384;
const SLOTS_PER_SHARD = Math.ceil(SLOTS / 3);

export type Shards = [Server, Server, Server];

async function startNode(): Promise<[node: Server, busPort: number]> {
  const busPort = await freePort();
  return [await Server.start('cluster-enabled yes', `cluster-port ${busPort}`), busPort];
}

export async function startCluster(): Promise<Shards> {
  const shards: Server[] = [];
  for (let first = 0; first < SLOTS; first += SLOTS_PER_SHARD) {
    const [shard, busPort] = await startNode();
    const last = Math.min(first + SLOTS_PER_SHARD, SLOTS) - 1;
    await shard.call('CLUSTER', 'ADDSLOTSRANGE', first, last);
    for (const other of shards) await other.call('CLUSTER', 'MEET', HOST, shard.port, busPort);
    shards.push(shard);
  }
  await untilHealthy(shards);
  return shards as Shards;
}

/** Returns once the replica has the primary's data. */
export async function startReplica(shards: Shards, primary: Server): Promise<Server> {
  const [replica, busPort] = await startNode();
  const primaryId = String(await primary.call('CLUSTER', 'MYID'));
  await primary.call('CONFIG', 'SET', 'repl-diskless-sync-delay', 0);
  for (const shard of shards) await shard.call('CLUSTER', 'MEET', HOST, replica.port, busPort);
  await until(
    'the replica follows',
    async () => (await replica.call('CLUSTER', 'REPLICATE', primaryId)) === 'OK',
  );
  await replica.untilInStep();
  await untilHealthy([replica]);
  return replica;
}

export async function untilHealthy(shards: Server[]): Promise<void> {
  for (const shard of shards) {
    await until('the cluster is up', async () =>
      ((await shard.call('CLUSTER', 'INFO')) as string).includes('cluster_state:ok'),
    );
  }
}

/** A fresh subject that lives on the shard of that index. */
export function subjectOn(index: number): string {
  for (;;) {
    const subject = randomUUID();
    if (Math.floor(slotOf(subject) / SLOTS_PER_SHARD) === index) return subject;
  }
}
