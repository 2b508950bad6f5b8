// Takes the place of your user database.

import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';

const accounts = new Map();
const hashOf = (password, salt) => promisify(scrypt)(password, salt, 32);

async function credentialsFor(password) {
  const salt = randomBytes(16);
  return { salt, hash: await hashOf(password, salt) };
}

/** Returns false if the name is taken. */
export async function createAccount(name, password) {
  const credentials = await credentialsFor(password);
  if (accounts.has(name)) return false;
  accounts.set(name, credentials);
  return true;
}

export async function setPassword(name, password) {
  accounts.set(name, await credentialsFor(password));
}

export async function passwordMatches(name, password) {
  const account = accounts.get(name);
  return !!account && timingSafeEqual(account.hash, await hashOf(password, account.salt));
}
