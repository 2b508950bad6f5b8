export { GuardError } from './errors.js';
export { createGuard, Guard } from './guard.js';
export type { CacheOptions, GuardOptions, LocalVerifier } from './options.js';
export type { RedisClient } from './redis/driver.js';
export type * from './types.js';
