import {
  type ArgumentsHost,
  Catch,
  Module,
  type OnApplicationShutdown,
  ServiceUnavailableException,
} from '@nestjs/common';
import { BaseExceptionFilter } from '@nestjs/core';
import { createClient } from 'redis';
import { createGuard, Guard, GuardError } from 'redis-jwt-guard';

const client = createClient({ url: process.env.REDIS_URL }).on('error', (error: Error) => {
  console.error(`Redis: ${error.message}`);
});

@Module({
  providers: [
    { provide: Guard, useFactory: async () => createGuard({ client: await client.connect() }) },
  ],
  exports: [Guard],
})
export class RedisJwtModule implements OnApplicationShutdown {
  onApplicationShutdown(): void {
    client.destroy();
  }
}

/** A login or a logout that meets an outage gets 503. */
@Catch(GuardError)
export class OutageFilter extends BaseExceptionFilter {
  override catch(error: GuardError, host: ArgumentsHost): void {
    if (host.getType() !== 'http') throw error;
    super.catch(error.isOutage ? new ServiceUnavailableException() : error, host);
  }
}
