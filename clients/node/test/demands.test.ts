import assert from 'node:assert/strict';
import { describe, it, type TestContext } from 'node:test';
import type { CheckOptions, Guard, LocalVerifier } from '../src/index.js';
import { guardOn, LIBRARIES, nodeRedis, serverFor } from './support/clients.js';
import { now, signText, token, verifyLocally } from './support/tokens.js';

const nested = (depth: number): string =>
  `${'"n":{'.repeat(depth - 1)}"n":"x"${'}'.repeat(depth - 1)}`;
const steps = (count: number, separator: string): string => Array(count).fill('n').join(separator);
const has = (name: string, ...values: string[]): CheckOptions => ({ anyOf: { [name]: values } });

/** A payload's members as they are spelt, the options, and the status. */
const CASES: [string, CheckOptions, string][] = [
  ['"scope":"read write"', { scope: ['write', 'read'] }, 'valid'],
  ['"scope":"read write"', { scope: ['read', 'admin'] }, 'forbidden'],
  ['"scope":"read:all Read"', { scope: 'read' }, 'forbidden'],
  ['"scope":"read\\twrite"', { scope: 'read' }, 'forbidden'],
  ['"scope":" read\\u0020 write"', { scope: 'read' }, 'valid'],
  ['"scope":"read \\ud800"', { scope: 'read' }, 'forbidden'],
  ['"scope":["read write"]', { scope: 'read' }, 'forbidden'],
  ['"scope":"read","scp":["write",7]', { scope: ['read', 'write', '7'] }, 'valid'],
  ['"scope":null,"scp":"read"', { scope: 'read' }, 'valid'],
  ['"scope":"a","scope":"read"', { scope: 'read' }, 'malformed'],
  ['"scope":"read write"', has('scope', 'read'), 'forbidden'],
  ['"a":{"b":["x","y"]}', has('a.b', 'z', 'y'), 'valid'],
  ['"a":{"b":["x","y"]}', { claims: { 'a.b': 'x', '/a/b/1': 'y' } }, 'valid'],
  ['"a":{"b":["x","y"]}', has('a.b.0', 'x'), 'forbidden'],
  ['"a":{"b":["x","y"]}', has('/a/b/01', 'y'), 'forbidden'],
  ['"a":{"b":["x","y"]}', has('/a/b/length', '2'), 'forbidden'],
  ['"a":{"b":"x"},"c":"y"', { anyOf: { 'a.b': ['x'], c: ['z'] } }, 'forbidden'],
  ['"a":{"0":"x"}', has('a.0', 'x'), 'valid'],
  ['"a":"x"', has('/a/0', 'x'), 'forbidden'],
  ['"a":"{\\"b\\":\\"x\\"}"', has('a.b', 'x'), 'forbidden'],
  ['"a" : { "c" : "\\\\", "d" : "]}\\",:", "\\u0062" : "x" } ', has('a.b', 'x'), 'valid'],
  ['"a":[["x"]]', has('a', 'x'), 'forbidden'],
  ['"a":[[ "x" ]]', has('a', '[ "x" ]'), 'valid'],
  ['"a":[]', has('a', '', '[]'), 'forbidden'],
  ['"a":[null]', has('a', 'null'), 'forbidden'],
  ['"a":""', has('a', ''), 'valid'],
  ['"a":true', has('a', 'true'), 'valid'],
  ['"a":9007199254740993', has('a', '9007199254740993'), 'valid'],
  ['"a":9007199254740993', has('a', '9007199254740992'), 'forbidden'],
  ['"a":1.0', has('a', '1'), 'forbidden'],
  ['"a.b":"top","a":{"b":"x"}', has('a.b', 'x'), 'forbidden'],
  ['"a.b":"top","a":{"b":"x"}', has('/a/b', 'x'), 'valid'],
  ['"/a/b":"top","a":{"b":"x"}', has('/a/b', 'top'), 'valid'],
  ['"a.b":null,"a":{"b":"x"}', { noClaim: 'a.b' }, 'valid'],
  ['"k.io":{"n/m~1":"x"}', has('/k.io/n~1m~01', 'x'), 'valid'],
  ['"k.io":{"n":"x"}', has('k.io.n', 'x'), 'forbidden'],
  ['"":{"":"x"}', { claims: { '//': 'x', '.': 'x' } }, 'valid'],
  ['"a":{"b":"y","b":"x"}', has('a.b', 'x'), 'malformed'],
  ['"a":{"b":"x","c":1,"c":2}', has('a.b', 'x'), 'valid'],
  [nested(16), { claims: { [steps(16, '.')]: 'x', [`/${steps(16, '/')}`]: 'x' } }, 'valid'],
  [nested(17), has(steps(17, '.'), 'x'), 'forbidden'],
  [nested(17), has(`/${steps(17, '/')}`, 'x'), 'forbidden'],
  ['"a":{}', { noClaim: ['cnf', 'constructor', 'a.toString', '__proto__'] }, 'valid'],
  ['"__proto__":{"b":"x"}', has('__proto__.b', 'x'), 'valid'],
  ['"cnf":{"jkt":"k"}', {}, 'wrong-claim'],
  ['"cnf":{"jkt":"k"}', { bound: true }, 'valid'],
  ['"token_type":"REFRESH_token"', {}, 'wrong-claim'],
  ['"type":["x","refresh"]', { claims: { type: 'x' } }, 'wrong-claim'],
  ['"type":"refresh"', { claims: { type: 'refresh' } }, 'valid'],
  ['"use":"refresh","typ":"Offline"', { anyOf: { '/typ': ['Offline'] } }, 'valid'],
  ['"typ":"ID"', {}, 'wrong-claim'],
  ['"token_use":"id"', {}, 'wrong-claim'],
  ['"type":"id"', {}, 'valid'],
  ['"cnf":null', { noClaim: ['cnf', 'cnf.jkt'] }, 'valid'],
  ['"cnf":false', { noClaim: ['act', 'cnf'] }, 'wrong-claim'],
  ['"cnf":[]', { noClaim: 'cnf' }, 'wrong-claim'],
  ['"cnf":{"jkt":""}', { noClaim: 'cnf.jkt' }, 'wrong-claim'],
  ['"cnf":{},"cnf":null', { noClaim: 'cnf' }, 'malformed'],
  ['"cnf":{}', { scope: 'read', noClaim: 'cnf' }, 'wrong-claim'],
  ['"a":"x"', { scope: 'read', typ: 'at+jwt' }, 'wrong-claim'],
];

/** `consume` takes other kinds of token. */
const MARK = /"(typ|type|token_type|token_use)":/;

const signed = (members: string): string => signText(` {"iat":${now()},${members}}\n`);

async function failingOpen(t: TestContext, verify: LocalVerifier = verifyLocally): Promise<Guard> {
  const server = await serverFor(t);
  const settings = { onOutage: 'allow', verifyLocally: verify, timeoutMs: 200 } as const;
  const guard = await guardOn(t, nodeRedis(3), server, settings);
  await server.kill();
  return guard;
}

describe('scope, anyOf, noClaim and claim paths', () => {
  for (const library of LIBRARIES) {
    it(`reach the module from check, explain and consume, on ${library.name}`, async (t) => {
      const server = await serverFor(t);
      const guard = await guardOn(t, library, server);
      for (const [index, [members, options, expected]] of CASES.entries()) {
        const presented = signed(`"jti":"${index}",${members}`);
        for (const method of ['check', 'explain', 'consume'] as const) {
          if (method === 'consume' && MARK.test(members)) continue;
          const { status } = await guard[method](presented, options);
          assert.equal(status, expected, `${method} ${members} ${JSON.stringify(options)}`);
        }
      }
    });
  }

  it('mean the same in an outage, for each token under each demand', async (t) => {
    const [offline, online] = [
      await failingOpen(t),
      await guardOn(t, nodeRedis(3), await serverFor(t)),
    ];
    for (const members of new Set(CASES.map(([members]) => members))) {
      const presented = signed(members);
      for (const [, options] of CASES) {
        const local = await offline.check(presented, options);
        const { status } = await online.check(presented, options);
        assert.equal(local.status, status, `${members} ${JSON.stringify(options)}`);
      }
    }
  });

  it('apply to the token in an outage, whatever claims the verifier returns', async (t) => {
    const guard = await failingOpen(t, () => ({ scope: 'admin' }));
    assert.equal((await guard.check(token({ cnf: {} }), { noClaim: 'cnf' })).status, 'wrong-claim');
    assert.equal((await guard.check(token(), { scope: 'admin' })).status, 'forbidden');
    assert.equal((await guard.check('no.json.here')).status, 'malformed');
  });

  it('leave a forbidden token unspent', async (t) => {
    const guard = await guardOn(t, nodeRedis(3), await serverFor(t));
    const presented = token({ scope: 'read' });
    assert.equal((await guard.consume(presented, { scope: 'write' })).status, 'forbidden');
    assert.equal((await guard.consume(presented, { scope: 'read' })).status, 'valid');
    assert.equal((await guard.consume(presented, { scope: 'write' })).status, 'reused');
  });
});
