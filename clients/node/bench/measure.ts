export type Row = (string | number)[];

export function progress(message: string): void {
  console.error(`[${(performance.now() / 1000).toFixed(0).padStart(2)} s] ${message}`);
}

export function table(header: string[], rows: Row[]): string {
  return [header, header.map(() => '---'), ...rows]
    .map((row) => `| ${row.join(' | ')} |`)
    .join('\n');
}

export function quantile(values: number[], share: number): number {
  return [...values].sort((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

export const median = (values: number[]): number => quantile(values, 0.5);

/** The median of each round's own ratio, since neighbours in time share the machine's noise. */
export function medianRatio(values: number[], peers: number[]): number {
  return median(values.map((value, round) => value / (peers[round] ?? NaN)));
}

export const against = (target: string, holds: boolean): string =>
  `${target}: ${holds ? 'met' : 'missed'}`;

/** Runs the contenders in turn, round after round, and leaves out a first round that warms up. */
export async function interleaved<Name extends string>(
  rounds: number,
  contenders: Record<Name, () => number | Promise<number>>,
): Promise<Record<Name, number[]>> {
  const names = Object.keys(contenders) as Name[];
  const results = Object.fromEntries(names.map((name) => [name, [] as number[]]));
  for (let round = 0; round <= rounds; round++) {
    for (const name of names) {
      const result = await contenders[name]();
      if (round > 0) results[name]?.push(result);
    }
  }
  return results as Record<Name, number[]>;
}

export type Send = (command: [string, ...string[]]) => Promise<unknown>;

/** Of this process and the server together. */
export async function cpuSeconds(send: Send): Promise<number> {
  const info = String(await send(['INFO', 'cpu']));
  const fields = [...info.matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)];
  const { user, system } = process.cpuUsage();
  return fields.reduce((sum, field) => sum + Number(field[1]), (user + system) / 1e6);
}

export const IN_FLIGHT = 50;

/** Hands out the requests in order, `IN_FLIGHT` at a time. A refusal spoils the measurement. */
export async function serve(
  requests: string[],
  handler: (token: string) => Promise<unknown>,
): Promise<void> {
  const queue = requests.values();
  const work = async (): Promise<void> => {
    for (const token of queue) if (!(await handler(token))) throw new Error('a token was refused');
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, work));
}
