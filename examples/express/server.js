import { createSecretKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { env } from 'node:process';
import { createClient } from 'redis';
import { createGuard } from 'redis-jwt-guard';
import { createApp } from './app.js';

// The module, too, drops the file's final line end.
const secret = readFileSync(env.JWT_SECRET_FILE ?? 'secret', 'utf8').replace(/\r?\n$/, '');

const client = createClient({ url: env.REDIS_URL });
await client.on('error', (error) => console.error(`Redis: ${error.message}`)).connect();
const guard = await createGuard({ client, cache: true });

const app = createApp(guard, createSecretKey(secret, 'utf8'));
const server = app.listen(env.PORT ?? 3000, '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`http://127.0.0.1:${server.address().port}`);
});
