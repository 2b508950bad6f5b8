// A service that checks DPoP proofs with oauth4webapi and stops replays with SET NX, against JWT.PROVE.

import { createHash, generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import jwt, { type JwtHeader } from 'jsonwebtoken';
import * as oauth from 'oauth4webapi';
import { createClient } from 'redis';
import { HOST, Server } from '../test/support/server.js';
import {
  cpuSeconds,
  interleaved,
  median,
  medianRatio,
  progress,
  type Send,
  serve,
  table,
} from './measure.js';

const [ISSUER, AUDIENCE] = ['https://id.example.com', 'orders'];
const URL = 'https://api.example.com/orders';
const [ROUNDS, PROOFS_PER_TURN] = [5, 2000];

const hash = (text: string): string => createHash('sha256').update(text).digest('base64url');

const issuerKeys = generateKeyPairSync('rsa', { modulusLength: 2048 });
const keySet = { keys: [issuerKeys.publicKey.export({ format: 'jwk' })] };
const clientKeys = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const { crv, kty, x, y } = clientKeys.publicKey.export({ format: 'jwk' });
const jwk = { crv, kty, x, y };

const token = jwt.sign(
  { sub: 'alice', client_id: 'web', jti: randomUUID(), cnf: { jkt: hash(JSON.stringify(jwk)) } },
  issuerKeys.privateKey,
  { header: { alg: 'RS256', typ: 'at+jwt' }, issuer: ISSUER, audience: AUDIENCE, expiresIn: '1h' },
);

function newProof(): string {
  const claims = { jti: randomUUID(), htm: 'GET', htu: URL, ath: hash(token) };
  const header = { alg: 'ES256', typ: 'dpop+jwt', jwk } as JwtHeader;
  return jwt.sign(claims, clientKeys.privateKey, { header });
}

function verifyingItself(send: Send): (proof: string) => Promise<unknown> {
  const issuer = { issuer: ISSUER, jwks_uri: `${ISSUER}/jwks` };
  const options = { [oauth.customFetch]: () => Promise.resolve(Response.json(keySet)) };
  return async (proof) => {
    const request = new Request(URL, { headers: { authorization: `DPoP ${token}`, dpop: proof } });
    await oauth.validateJwtAccessToken(issuer, request, AUDIENCE, options);
    const { jti } = jwt.decode(proof) as { jti: string };
    return send(['SET', `proof:${jti}`, '1', 'NX', 'EX', '120']);
  };
}

export async function benchProofs(): Promise<string> {
  progress('proofs, beside oauth4webapi');
  const server = await Server.start();
  const keyFile = join(server.directory, 'keys.json');
  writeFileSync(keyFile, JSON.stringify(keySet));
  await server.call('CONFIG', 'SET', 'jwt.key-file', keyFile);
  const client = await createClient({ socket: { host: HOST, port: server.port } }).connect();
  const send: Send = (words) => client.sendCommand(words);

  const rate = (handler: (proof: string) => Promise<unknown>) => async (): Promise<number> => {
    const proofs = Array.from({ length: PROOFS_PER_TURN }, newProof);
    const before = await cpuSeconds(send);
    await serve(proofs, handler);
    return proofs.length / ((await cpuSeconds(send)) - before);
  };
  const { peer, command } = await interleaved(ROUNDS, {
    peer: rate(verifyingItself(send)),
    command: rate(async (proof) => {
      const [status] = (await send(['JWT.PROVE', token, proof, 'GET', URL])) as string[];
      return status === 'valid';
    }),
  });
  client.destroy();
  await server.stop();

  const rows = Object.entries({ 'oauth4webapi and `SET NX`': peer, '`JWT.PROVE`': command }).map(
    ([handler, rates]) => [
      handler,
      Math.round(median(rates)).toLocaleString('en'),
      medianRatio(rates, peer).toFixed(2),
    ],
  );
  return [
    '\n### DPoP in a Node service',
    'One RS256 token, ES256 proofs. CPU time is that of Node and the server together.',
    table(['Handler', 'Requests per CPU-second', 'Ratio'], rows),
  ].join('\n\n');
}
