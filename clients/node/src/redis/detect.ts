import { isObject } from '../token.js';
import type { Driver } from './driver.js';
import {
  type IoRedis,
  type IoRedisCluster,
  ioRedisClusterDriver,
  ioRedisDriver,
} from './ioredis.js';
import {
  type NodeRedis,
  type NodeRedisCluster,
  nodeRedisClusterDriver,
  nodeRedisDriver,
} from './node-redis.js';

/** Goes by shape, so that the package depends on neither library. */
export function driverFor(client: unknown): Driver {
  const shape = isObject(client) ? client : {};
  const has = (method: string): boolean => typeof shape[method] === 'function';
  if (has('call') && has('duplicate')) {
    return has('nodes')
      ? ioRedisClusterDriver(client as IoRedisCluster)
      : ioRedisDriver(client as IoRedis);
  }
  if (!has('withTypeMapping') || !has('duplicate') || has('getMasterNode')) {
    throw new TypeError(
      'client must come from ioredis, or from createClient or createCluster of node-redis 5 or later',
    );
  }
  // It would look like an outage without end.
  if (!shape.isOpen) throw new TypeError('client is not connected: await client.connect() first');
  return has('nodeClient')
    ? nodeRedisClusterDriver(client as NodeRedisCluster)
    : nodeRedisDriver(client as NodeRedis);
}
