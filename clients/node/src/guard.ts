import { randomUUID } from 'node:crypto';
import { VerdictCache } from './cache/cache.js';
import { spelt } from './claims/exact.js';
import { GuardError, isOutage } from './errors.js';
import { Listener } from './events/listener.js';
import { type Coverage, spellings } from './events/names.js';
import { judgeLocally } from './fail-open.js';
import { outwaitKeyFetch, verdictAwaitsKey } from './key-fetch.js';
import {
  fallbackOf,
  GUARD_OPTIONS,
  type GuardOptions,
  limitsOf,
  type LocalVerifier,
} from './options.js';
import { driverFor } from './redis/detect.js';
import { outwaitFailover } from './redis/failover.js';
import { Link } from './redis/link.js';
import { Router } from './redis/router.js';
import { LAST_TAG, type Step, sweep } from './redis/sweep.js';
import {
  asAsked,
  toAuditRecords,
  toBlocks,
  toExplanation,
  toFlag,
  toSessions,
  toSessionStart,
} from './replies.js';
import type {
  AuditRecord,
  BanOptions,
  Block,
  BlockOptions,
  Name,
  UnblockOptions,
  CheckOptions,
  ConsumeOptions,
  DemandOptions,
  EndSessionOptions,
  Explanation,
  Health,
  HistoryOptions,
  OnEnd,
  RealmOptions,
  RevokeAllOptions,
  RevokeIdOptions,
  RevokeOptions,
  ServerHealth,
  Session,
  SessionStart,
  StartSessionOptions,
  Verdict,
  WriteOptions,
} from './types.js';
import { validate } from './validate.js';
import { Watches } from './watch/watches.js';
import * as syntax from './words.js';

/** Long enough for parallel tabs, and for a retry after an outage. */
const REFRESH_GRACE_SECONDS = 30;

/**
 * Rejects if the server lacks the module or the realm, or denies the cache its channel.
 * Resolves during an outage, so that an application can start in one.
 */
export function createGuard(options: GuardOptions): Promise<Guard> {
  return Guard.create(options);
}

/** A verdict and `serverHealth` report an outage in their status. The other methods throw it. */
export class Guard {
  private readonly link: Link;
  private readonly router: Router;
  private readonly listener: Listener;
  private readonly watches: Watches;
  private readonly cache: VerdictCache | undefined;
  private readonly realm: string | undefined;
  private readonly fallback: LocalVerifier | undefined;

  private constructor(options: GuardOptions) {
    validate(options, GUARD_OPTIONS);
    const [driver, limits] = [driverFor(options.client), limitsOf(options)];
    this.realm = options.realm;
    this.fallback = fallbackOf(options);
    this.link = new Link(driver, limits);
    const tagClaims = [options.subjectClaim ?? 'sub', options.idClaim ?? 'jti'];
    this.router = new Router(this.link, limits.maxTokenBytes, tagClaims);
    this.listener = new Listener(driver, limits);
    this.watches = new Watches(this.router, this.listener, limits);
    this.cache = options.cache ? new VerdictCache(limits) : undefined;
  }

  static async create(options: GuardOptions): Promise<Guard> {
    const guard = new Guard(options);
    const words = guard.words({}, syntax.READ);
    const [checkFailure, listenFailure] = await Promise.all([
      guard.router.withToken('JWT.CHECK', '', words).catch((error: unknown) => error),
      guard.cache && guard.listener.join(guard.cache),
    ]);
    // A client that only revokes may well be denied JWT.CHECK.
    const isDenied = checkFailure instanceof GuardError && checkFailure.code === 'NOPERM';
    for (const failure of [isDenied ? undefined : checkFailure, listenFailure]) {
      if (failure instanceof Error && !isOutage(failure)) {
        guard.close();
        throw failure;
      }
    }
    return guard;
  }

  /** The whole decision. Throws only on a fault, such as an unknown realm, which means deny. */
  async check(token: string, options: CheckOptions = {}): Promise<Verdict> {
    const words = this.words(options, syntax.CHECK);
    const ask = (): Promise<Verdict> => this.decide('JWT.CHECK', token, words);
    const isCacheable = this.cache && typeof token === 'string';
    const verdict = await (isCacheable ? this.cache.check(token, words, ask) : ask());
    if (verdict.status !== 'unavailable' || !this.fallback) return asAsked(verdict, options);
    return judgeLocally(this.fallback, token, { ...options, realm: options.realm ?? this.realm });
  }

  /** Calls `onEnd` once, when `check` would refuse the token. Returns a function that stops it. */
  watch(token: string, onEnd: OnEnd, options: CheckOptions = {}): () => void {
    if (typeof onEnd !== 'function') throw new TypeError('onEnd must be a function');
    this.link.requireOpen();
    const words = this.words(options, syntax.CHECK);
    return this.watches.start(token, words, (verdict) => onEnd(asAsked(verdict, options)));
  }

  /** Checks and spends a refresh or one-time token. Never cached, and never fails open. */
  async consume(token: string, options: ConsumeOptions = {}): Promise<Verdict> {
    // With ATTEMPT, a client's resend is not taken for theft.
    const words = [...this.words(options, syntax.CONSUME), 'ATTEMPT', randomUUID()];
    const verdict = await this.decide('JWT.CONSUME', token, words);
    if (verdict.status === 'valid' || verdict.status === 'reused') await this.catchUp();
    return asAsked(verdict, options);
  }

  /** `consume` for a refresh token, with a grace that logs no second tab out. */
  async refresh(token: string, options: ConsumeOptions = {}): Promise<Verdict> {
    validate(options, syntax.CONSUME);
    const graceSeconds = options.graceSeconds ?? REFRESH_GRACE_SECONDS;
    return this.consume(token, { ...options, graceSeconds });
  }

  /** Checks a DPoP-bound token and spends its proof. Never cached, and never fails open. */
  async prove(
    token: string,
    proof: string,
    method: string,
    url: string,
    options: CheckOptions = {},
  ): Promise<Verdict> {
    const [request, words] = [[proof, method, url], this.words(options, syntax.CHECK)];
    if (request.some((word) => this.router.isTooLong(word))) {
      return { status: 'bad-proof', detail: 'the proof or the URL is longer than maxTokenBytes' };
    }
    return asAsked(await this.decide('JWT.PROVE', token, [...request, ...words]), options);
  }

  /** Returns false if the token, and with `session` its session, was revoked already. */
  async revoke(token: string, options: RevokeOptions = {}): Promise<boolean> {
    const words = this.words(options, syntax.REVOKE);
    return this.ended(await this.written(() => this.withToken('JWT.REVOKE', token, words)));
  }

  async isRevoked(token: string, options: RealmOptions = {}): Promise<boolean> {
    return toFlag(await this.withToken('JWT.ISREVOKED', token, this.words(options, syntax.READ)));
  }

  /** Acts on an OpenID Connect back-channel logout token. Returns false on a replay. */
  async logout(logoutToken: string, options: WriteOptions = {}): Promise<boolean> {
    const words = this.words(options, syntax.WRITE);
    return toFlag(await this.written(() => this.withToken('JWT.LOGOUT', logoutToken, words)));
  }

  async explain(token: string, options: DemandOptions = {}): Promise<Explanation> {
    const words = this.words(options, syntax.EXPLAIN);
    const ask = (): Promise<Explanation> =>
      this.router.withToken('JWT.EXPLAIN', token, words).then(toExplanation);
    return outwaitKeyFetch(ask, verdictAwaitsKey);
  }

  /** What an issuer writes into the version claim. */
  async getVersion(subject: Name, options: RealmOptions = {}): Promise<number> {
    return Number(await this.read('JWT.GETVER', subject, options));
  }

  /** Ends all of the subject's tokens. Returns the new version. */
  async bumpVersion(subject: Name, options: WriteOptions = {}): Promise<number> {
    return Number(await this.write('JWT.BUMPVER', [subject], options));
  }

  /** Imports a version, and never lowers it. Returns the version in force. */
  async setVersion(subject: Name, version: number, options: WriteOptions = {}): Promise<number> {
    return Number(await this.write('JWT.SETVER', [subject, String(version)], options));
  }

  /** Ends the subject's tokens and refuses new ones. Returns the new version. */
  async ban(subject: Name, options: BanOptions = {}): Promise<number> {
    return Number(await this.write('JWT.BAN', [subject], options, syntax.BAN));
  }

  async isBanned(subject: Name, options: RealmOptions = {}): Promise<boolean> {
    return toFlag(await this.read('JWT.ISBANNED', subject, options));
  }

  /** Returns whether there was a ban to lift. */
  async unban(subject: Name, options: WriteOptions = {}): Promise<boolean> {
    return toFlag(await this.write('JWT.UNBAN', [subject], options));
  }

  /** Revokes a token without having it. Returns false if it was revoked already. */
  async revokeId(subject: Name, id: Name, options: RevokeIdOptions = {}): Promise<boolean> {
    return this.ended(await this.write('JWT.REVOKEID', [subject, id], options, syntax.REVOKE_ID));
  }

  /**
   * Ends every token issued so far, or those with a claim. Returns the cutoff in force, in Unix
   * seconds. In a cluster it resolves once every slot has it. It is safe to repeat.
   */
  async revokeAll(options: RevokeAllOptions = {}): Promise<number> {
    validate(options, syntax.REVOKE_ALL);
    // The first slot tells the time by a server's clock. This machine's may be behind.
    const later = (first: number): RevokeAllOptions => ({
      before: options.before ?? first,
      force: true,
    });
    const cutoffs = await this.onEverySlot('JWT.REVOKEALL', options, syntax.REVOKE_ALL, later);
    return cutoffs.reduce((least, cutoff) => Math.min(least, cutoff));
  }

  /** Refuses the old and new tokens of a claim's value or a key. False if that was so already. */
  async block(options: BlockOptions): Promise<boolean> {
    const later = (): BlockOptions => ({ force: true });
    return (await this.onEverySlot('JWT.BLOCK', options, syntax.BLOCK, later)).includes(1);
  }

  /** Returns whether there was a block to lift. Tokens from before it stay dead. */
  async unblock(options: UnblockOptions): Promise<boolean> {
    return (await this.onEverySlot('JWT.UNBLOCK', options, syntax.UNBLOCK)).includes(1);
  }

  async blocks(options: RealmOptions = {}): Promise<Block[]> {
    return toBlocks(
      await this.read('JWT.BLOCKS', this.link.driver.isCluster ? LAST_TAG : '*', options),
    );
  }

  /** Accepts a loss, so that earlier tokens count again. Returns whether there was one. */
  async adopt(options: WriteOptions = {}): Promise<boolean> {
    return (await this.onEverySlot('JWT.ADOPT', options, syntax.WRITE)).includes(1);
  }

  /** Lists a login's session. Issue tokens only if it is `started`, with the version it returns. */
  async startSession(
    subject: Name,
    session: Name,
    options: StartSessionOptions = {},
  ): Promise<SessionStart> {
    const reply = this.write('JWT.STARTSESSION', [subject, session], options, syntax.START_SESSION);
    return toSessionStart(await reply);
  }

  /** The subject's live sessions, latest activity first. */
  async sessions(subject: Name, options: RealmOptions = {}): Promise<Session[]> {
    return toSessions(await this.read('JWT.SESSIONS', subject, options));
  }

  /** Returns false if it had ended already or, with `owned`, is not on the subject's list. */
  async endSession(
    subject: Name,
    session: Name,
    options: EndSessionOptions = {},
  ): Promise<boolean> {
    const reply = await this.write(
      'JWT.ENDSESSION',
      [subject, session],
      options,
      syntax.END_SESSION,
    );
    // With `owned` the id comes from a user, who must not be able to empty the whole cache.
    return this.ended(reply, options.owned ? spellings(spelt(subject)) : 'everything');
  }

  /** Ends all of the subject's tokens but this session's. Returns how many listed sessions ended. */
  async endOthers(subject: Name, session: Name, options: WriteOptions = {}): Promise<number> {
    return Number(await this.write('JWT.ENDOTHERS', [subject, session], options));
  }

  /** The subject's audit records, newest first. The server keeps them under `audit-retention`. */
  async history(subject: Name, options: HistoryOptions = {}): Promise<AuditRecord[]> {
    return toAuditRecords(await this.read('JWT.HISTORY', subject, options, syntax.HISTORY));
  }

  /** Ends the subject's tokens, and erases its history and devices. False if nothing was stored. */
  async forget(subject: Name, options: WriteOptions = {}): Promise<boolean> {
    return toFlag(await this.write('JWT.FORGET', [subject], options));
  }

  /** Whether the server can decide on tokens: in the call's or the guard's realm, or else in all. */
  async serverHealth(options: RealmOptions = {}): Promise<ServerHealth> {
    const words = this.words(options, syntax.READ);
    try {
      // Under `*` it asks about all realms. `REALM *` would be content with one that has keys.
      await this.link.sendToPrimaries(['JWT.HEALTH', ...(words.includes('*') ? [] : words)]);
      return { status: 'ok' };
    } catch (error) {
      if (isOutage(error)) return { status: 'unavailable', detail: error.message };
      throw error;
    }
  }

  /** The guard's own state. It sends nothing. */
  health(): Health {
    return {
      breaker: this.link.hasOpenBreaker ? 'open' : 'closed',
      cache: this.cache?.isOn ? 'on' : 'off',
      cachedVerdicts: this.cache?.size ?? 0,
    };
  }

  /** Ends the guard's own connections, probes and watches. The client stays open. */
  close(): void {
    this.link.close();
    this.watches.endAll('the guard is closed');
    if (this.cache) this.listener.leave(this.cache);
  }

  private words<Options extends RealmOptions>(
    options: Options,
    allowed: syntax.Syntax<Options>,
  ): string[] {
    return syntax.wordsOf(options, allowed, this.realm);
  }

  private decide(name: string, token: string, words: string[]): Promise<Verdict> {
    return outwaitKeyFetch(() => this.router.verdict(name, token, words), verdictAwaitsKey);
  }

  private withToken(name: string, token: string, words: string[]): Promise<unknown> {
    return outwaitKeyFetch(() => this.router.withToken(name, token, words));
  }

  private read(
    name: string,
    subject: Name,
    options: RealmOptions,
    allowed = syntax.READ,
  ): Promise<unknown> {
    return this.router.withSubject(name, spelt(subject), this.words(options, allowed));
  }

  private write(
    name: string,
    [subject, ...rest]: [Name, ...Name[]],
    options: WriteOptions,
    allowed = syntax.WRITE,
  ): Promise<unknown> {
    const words = [...rest.map(spelt), ...this.words(options, allowed)];
    return this.written(() => this.router.withSubject(name, spelt(subject), words));
  }

  /** `later` gives the options that change once a first slot has taken the write. */
  private async onEverySlot<Options extends WriteOptions>(
    name: string,
    options: Options,
    allowed: syntax.Syntax<Options>,
    later?: (first: number) => Partial<Options>,
  ): Promise<number[]> {
    validate(options, allowed);
    const send = async ({ route, first, waits }: Step): Promise<number> => {
      const words = this.words({ ...options, ...(first !== undefined && later?.(first)) }, allowed);
      const once = (...more: string[]): Promise<unknown> =>
        this.router.withSubject(name, route, [...words, ...more]);
      return Number(await (waits ? outwaitFailover(once) : once('NOWAIT')));
    };
    return sweep(this.link.driver, send).finally(() => this.catchUp());
  }

  /** A write that fails may be in force all the same, as after `JWTNOEFFECT`. */
  private written(write: () => Promise<unknown>): Promise<unknown> {
    return outwaitFailover(write).finally(() => this.catchUp());
  }

  /** A reply can overtake its event, and the caller's next check must not be a stale hit. */
  private async catchUp(): Promise<void> {
    if (this.cache) await this.listener.catchUp();
  }

  /** If other code had written the entry, or the session timed out, no event has said so, or will. */
  private ended(reply: unknown, coverage: Coverage = 'everything'): boolean {
    const isNew = toFlag(reply);
    if (!isNew) this.listener.announce(coverage);
    return isNew;
  }
}
