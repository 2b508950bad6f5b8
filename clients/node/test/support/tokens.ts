import { createSecretKey, randomBytes, randomUUID } from 'node:crypto';
import jwt from 'jsonwebtoken';

export const SECRET = randomBytes(32).toString('hex');
const KEY = createSecretKey(Buffer.from(SECRET));

export const now = (): number => Math.floor(Date.now() / 1000);

/** A valid token of a fresh subject, unless `claims` says otherwise. `undefined` omits a claim. */
export function token(claims: Record<string, unknown> = {}, typ = 'JWT'): string {
  const names = { sub: randomUUID(), jti: randomUUID(), sid: randomUUID() };
  const payload = { ...names, tv: 0, iat: now(), exp: now() + 600, ...claims };
  return signText(JSON.stringify(payload), typ);
}

/** Signs a payload exactly as it is spelt. */
export function signText(payload: string, typ = 'other'): string {
  return jwt.sign(payload, KEY, { header: { alg: 'HS256', typ } });
}

export function forged(claims: Record<string, unknown> = {}): string {
  return token(claims).replace(/[^.]*$/, randomBytes(32).toString('base64url'));
}

export function logoutToken(claims: Record<string, unknown>): string {
  const events = { 'http://schemas.openid.net/event/backchannel-logout': {} };
  return token({ iss: 'issuer', aud: 'app', events, ...claims });
}

export function verifyLocally(presented: string): unknown {
  return jwt.verify(presented, KEY, { algorithms: ['HS256'] });
}
