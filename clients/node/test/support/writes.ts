import { logoutToken, token } from './tokens.js';

export const ALICE = { sub: 'alice', jti: 'one', sid: 'phone', org: { tenants: ['acme', 42] } };
const sameSession = token({ sid: 'phone' });
const sameSubject = token({ sub: 'alice' });

/** Each way to end a token of `ALICE`. The last command does it, and those before set the scene. */
export const WRITES: Record<string, [status: string, ...commands: [string, ...string[]][]]> = {
  'a revocation': ['revoked', ['JWT.REVOKE', token({ jti: 'one' })]],
  'a revocation by id': ['revoked', ['JWT.REVOKEID', 'someone', 'one']],
  'a revocation with its session': ['revoked', ['JWT.REVOKE', sameSession, 'SESSION']],
  'the end of a session': ['revoked', ['JWT.ENDSESSION', 'someone', 'phone']],
  'a bump': ['stale-version', ['JWT.BUMPVER', 'alice']],
  'an imported version': ['stale-version', ['JWT.SETVER', 'alice', '3']],
  'a ban': ['banned', ['JWT.BAN', 'alice']],
  'a consumption': ['revoked', ['JWT.CONSUME', token({ jti: 'one' })]],
  'a logout of the session': ['revoked', ['JWT.LOGOUT', logoutToken({ sid: 'phone' })]],
  'a logout of the subject': [
    'stale-version',
    ['JWT.LOGOUT', logoutToken({ sub: 'alice', sid: undefined })],
  ],
  'a cutoff on a claim': ['revoked', ['JWT.REVOKEALL', '*', 'CLAIM', 'org.tenants', 'acme']],
  'a block': ['revoked', ['JWT.BLOCK', '*', 'CLAIM', 'org.tenants', 'acme']],
  'a cutoff on a number': ['revoked', ['JWT.REVOKEALL', '*', 'CLAIM', '/org/tenants', '42']],
  'a login that replaces the session': [
    'revoked',
    ['JWT.STARTSESSION', 'alice', 'phone'],
    ['JWT.STARTSESSION', 'alice', 'laptop', 'MAX', '1'],
  ],
  'the end of the other sessions': ['revoked', ['JWT.ENDOTHERS', 'alice', 'laptop']],
  'an erasure': ['stale-version', ['JWT.FORGET', 'alice']],
  'a reuse that ends the session': [
    'revoked',
    ['JWT.CONSUME', sameSession],
    ['JWT.CONSUME', sameSession],
  ],
  'a reuse that ends the subject': [
    'stale-version',
    ['JWT.CONSUME', sameSubject],
    ['JWT.CONSUME', sameSubject, 'ONREUSE', 'SUBJECT'],
  ],
};
