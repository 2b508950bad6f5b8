/** An integer beyond 2^53 is a string of its digits, since a `number` would be somebody else's. */
export type Claims = Readonly<Record<string, unknown>>;

/** A subject, an id or a session. A number stands for its digits. */
export type Name = string | number | bigint;

/** The module's reasons to refuse a token. */
export type Rejection =
  | 'malformed'
  | 'unknown-key'
  | 'bad-signature'
  | 'wrong-issuer'
  | 'wrong-audience'
  | 'wrong-claim'
  | 'not-yet-valid'
  | 'expired'
  | 'too-long-lived'
  | 'banned'
  | 'stale-version'
  | 'revoked'
  | 'reused'
  | 'bad-proof'
  | 'forbidden';

/**
 * What ended a `revoked` token. `replaced` means a later login, at the limit of sessions.
 * `fetching` and `fetch-put-off` come with `unknown-key`, and mean that a fetch may bring the key.
 * `other-key` comes with `bad-proof`.
 */
export type Cause =
  | 'token'
  | 'session'
  | 'replaced'
  | 'idle'
  | 'lifetime'
  | 'cutoff'
  | 'blocked'
  | 'lost'
  | 'fetching'
  | 'fetch-put-off'
  | 'other-key';

export interface Accepted {
  readonly status: 'valid';
  readonly claims: Claims;
  /** The payload's JSON text, in which big numbers are not rounded. */
  readonly detail: string;
  /** `local` means an outage: `verifyLocally` accepted the token, and it may be revoked. */
  readonly source: 'redis' | 'cache' | 'local';
  readonly cause?: undefined;
}

export interface Refused {
  /** `unavailable` is an outage. `rejected-locally` is an outage in which `verifyLocally` threw. */
  readonly status: Rejection | 'unavailable' | 'rejected-locally';
  readonly claims?: undefined;
  /** Says why, in words. It can name the server's settings, so it is for logs, not for callers. */
  readonly detail: string;
  readonly source?: undefined;
  /** It comes only under `withCause`. */
  readonly cause?: Cause;
}

export type Verdict = Accepted | Refused;

/** Gets the verdict that ended a watch. It is `unavailable` if the token could not be checked. */
export type OnEnd = (verdict: Refused) => void;

export interface RealmOptions {
  /** Overrides the guard's realm. For tokens, `*` picks the realm by `iss`. */
  readonly realm?: string;
}

/** `by` and `reason` go into the write's event and audit record. Each is 256 bytes at most. */
export interface WriteOptions extends RealmOptions {
  readonly by?: string;
  readonly reason?: string;
}

/** All must hold. A claim may be named by a path: `realm_access.roles`, or a JSON Pointer. */
export interface DemandOptions extends RealmOptions {
  /** Each claim must equal its value here, or be an array that contains it. */
  readonly claims?: Readonly<Record<string, string>>;
  /** What the header's `typ` must be. */
  readonly typ?: string;
  /** Claims that must be absent or null. */
  readonly noClaim?: string | readonly string[];
  /** Scopes that must all be in `scope` or `scp`, or the token is `forbidden`. */
  readonly scope?: string | readonly string[];
  /** Each claim must equal or contain one of its values here, or the token is `forbidden`. */
  readonly anyOf?: Readonly<Record<string, readonly string[]>>;
  /** Accepts a token with `cnf`, since you have checked its proof. */
  readonly bound?: boolean;
}

export interface CheckOptions extends DemandOptions {
  /** Gives a verdict its `cause`, if it has one. */
  readonly withCause?: boolean;
}

export interface ConsumeOptions extends CheckOptions, WriteOptions {
  /** Repeats within this time of the first use are valid too. */
  readonly graceSeconds?: number;
  /** What a replay ends. The default is `session`. */
  readonly onReuse?: 'none' | 'session' | 'subject';
}

export interface RevokeOptions extends WriteOptions {
  /** Also ends the token's session. */
  readonly session?: boolean;
  /** With `session`, spares that session's later tokens. */
  readonly soFar?: boolean;
}

export interface RevokeIdOptions extends WriteOptions {
  /** The token's `exp`, in Unix seconds. */
  readonly exp?: number;
}

export interface BanOptions extends WriteOptions {
  /** Without it, the ban lasts until `unban`. */
  readonly seconds?: number;
}

export interface EndSessionOptions extends WriteOptions {
  /** Ends the session only if it is on the subject's list. */
  readonly owned?: boolean;
}

export interface HistoryOptions extends RealmOptions {
  readonly count?: number;
}

export interface RevokeAllOptions extends WriteOptions {
  /** Overrides the guard's realm. Here `*` is every realm, those added later included. */
  readonly realm?: string;
  /** One claim and its value, such as `{ tenant: 'acme' }`. Without it, every token ends. */
  readonly claim?: Readonly<Record<string, string>>;
  /** Unix seconds. Tokens issued up to and in this second end. The default is the server's now. */
  readonly before?: number;
  /** Accepts a claim that no recent token has. */
  readonly force?: boolean;
}

/** Give either `claim` or `key`. The realm `*` is every realm. */
export interface UnblockOptions extends WriteOptions {
  /** One claim and its value, such as `{ tenant: 'acme' }`. */
  readonly claim?: Readonly<Record<string, string>>;
  /** A signing key's `kid` or thumbprint. */
  readonly key?: string;
}

export interface BlockOptions extends UnblockOptions {
  /** Without it, the block lasts until `unblock`. */
  readonly seconds?: number;
  /** Accepts a claim that no recent token has, or a key that is not loaded. */
  readonly force?: boolean;
}

/** A block in force. Times are Unix milliseconds. */
export interface Block {
  readonly realm: string;
  readonly claim: string | null;
  readonly value: string | null;
  readonly key: string | null;
  readonly kid: string | null;
  readonly since: number;
  readonly until: number | null;
}

export interface StartSessionOptions extends WriteOptions {
  /** What `getVersion` gave before the password was checked. */
  readonly version?: number;
  /** How many sessions the subject may have. The default, and the most, is 1,000. */
  readonly max?: number;
  /** At `max`, `replace` ends the least recently active session. That is the default. */
  readonly whenFull?: 'replace' | 'reject';
  /** The session ends after this long without a valid `consume` or another `startSession`. */
  readonly idleSeconds?: number;
  /** The session ends this long after its start. */
  readonly lifetimeSeconds?: number;
  /** What `sessions` shows of the device. 1 KB at most. */
  readonly info?: string;
}

/** The reply of `JWT.STARTSESSION`. Issue tokens only if the status is `started`. */
export interface SessionStart {
  readonly status: 'started' | 'banned' | 'stale-version' | 'revoked' | 'too-many-sessions';
  /** What the session's tokens are signed with. */
  readonly version: number;
  /** The sessions that were ended to make room. */
  readonly replaced: readonly string[];
}

/** A live session. Times are Unix milliseconds. */
export interface Session {
  readonly session: string;
  readonly started: number;
  readonly active: number;
  /** When it ends without more activity. Null if it was given no timeout. */
  readonly ends: number | null;
  readonly info: string | null;
}

/** One write, as its event told it. */
export interface AuditRecord {
  /** Such as `revoke`, `ban` or `start-session`. */
  readonly event: string;
  readonly db: number;
  /** Unix milliseconds. */
  readonly at: number;
  readonly realm: string;
  readonly subject: string;
  readonly id?: string;
  readonly session?: string;
  readonly version?: number;
  /** The end of a timed ban, in Unix milliseconds. */
  readonly until?: number;
  /** What a reuse ended. */
  readonly ended?: 'session' | 'sessionless' | 'subject' | 'none';
  readonly by?: string;
  readonly reason?: string;
  /** The ACL user that sent the write. */
  readonly user?: string;
}

/** The reply of `JWT.EXPLAIN`. A field is null if the token did not get far enough to have it. */
export interface Explanation {
  readonly status: Rejection | 'valid' | 'error';
  readonly detail: string;
  readonly realm: string | null;
  readonly signature: string;
  readonly key: string | null;
  readonly header: string | null;
  readonly claims: string | null;
  readonly rules: Readonly<Record<string, string>>;
  readonly keyNames: Readonly<Record<string, string>>;
  /** Unix seconds. */
  readonly honouredUntil: number | null;
  readonly cause: Cause | null;
  readonly kid: string | null;
  readonly thumbprint: string | null;
}

/** The reply of `JWT.HEALTH`. In a cluster it is `ok` only if every primary's is. */
export type ServerHealth =
  | { readonly status: 'ok'; readonly detail?: undefined }
  | { readonly status: 'unavailable'; readonly detail: string };

/** The state of the guard itself. */
export interface Health {
  /** In a cluster, `open` if any shard's breaker is. */
  readonly breaker: 'closed' | 'open';
  readonly cache: 'on' | 'off';
  readonly cachedVerdicts: number;
}
