import { randomUUID } from 'node:crypto';
import { VerdictCache } from './cache/cache.js';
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
import { setCutoff } from './redis/cutoff.js';
import { driverFor } from './redis/detect.js';
import { Link } from './redis/link.js';
import { Router } from './redis/router.js';
import {
  asAsked,
  toAuditRecords,
  toExplanation,
  toFlag,
  toSessions,
  toSessionStart,
} from './replies.js';
import type {
  AuditRecord,
  BanOptions,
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

/**
 * Rejects if the server lacks the module or the realm, or denies the cache its channel.
 * Resolves during an outage, so that an application can start in one.
 */
export function createGuard(options: GuardOptions): Promise<Guard> {
  return Guard.create(options);
}

/** `check`, `consume` and `serverHealth` report an outage in their status. The others throw it. */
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

  /** Returns false if the token, and with `session` its session, was revoked already. */
  async revoke(token: string, options: RevokeOptions = {}): Promise<boolean> {
    const reply = await this.withToken('JWT.REVOKE', token, this.words(options, syntax.REVOKE));
    await this.catchUp();
    return this.ended(reply);
  }

  async isRevoked(token: string, options: RealmOptions = {}): Promise<boolean> {
    return toFlag(await this.withToken('JWT.ISREVOKED', token, this.words(options, syntax.READ)));
  }

  /** Acts on an OpenID Connect back-channel logout token. Returns false on a replay. */
  async logout(logoutToken: string, options: WriteOptions = {}): Promise<boolean> {
    const reply = await this.withToken(
      'JWT.LOGOUT',
      logoutToken,
      this.words(options, syntax.WRITE),
    );
    await this.catchUp();
    return toFlag(reply);
  }

  async explain(token: string, options: DemandOptions = {}): Promise<Explanation> {
    const words = this.words(options, syntax.EXPLAIN);
    const ask = (): Promise<Explanation> =>
      this.router.withToken('JWT.EXPLAIN', token, words).then(toExplanation);
    return outwaitKeyFetch(ask, verdictAwaitsKey);
  }

  /** What an issuer writes into the version claim. */
  async getVersion(subject: string, options: RealmOptions = {}): Promise<number> {
    return Number(await this.read('JWT.GETVER', subject, options));
  }

  /** Ends all of the subject's tokens. Returns the new version. */
  async bumpVersion(subject: string, options: WriteOptions = {}): Promise<number> {
    return Number(await this.write('JWT.BUMPVER', [subject], options));
  }

  /** Imports a version, and never lowers it. Returns the version in force. */
  async setVersion(subject: string, version: number, options: WriteOptions = {}): Promise<number> {
    return Number(await this.write('JWT.SETVER', [subject, String(version)], options));
  }

  /** Ends the subject's tokens and refuses new ones. Returns the new version. */
  async ban(subject: string, options: BanOptions = {}): Promise<number> {
    return Number(await this.write('JWT.BAN', [subject], options, syntax.BAN));
  }

  async isBanned(subject: string, options: RealmOptions = {}): Promise<boolean> {
    return toFlag(await this.read('JWT.ISBANNED', subject, options));
  }

  /** Returns whether there was a ban to lift. */
  async unban(subject: string, options: WriteOptions = {}): Promise<boolean> {
    return toFlag(await this.write('JWT.UNBAN', [subject], options));
  }

  /** Revokes a token without having it. Returns false if it was revoked already. */
  async revokeId(subject: string, id: string, options: RevokeIdOptions = {}): Promise<boolean> {
    return this.ended(await this.write('JWT.REVOKEID', [subject, id], options, syntax.REVOKE_ID));
  }

  /**
   * Ends every token issued so far, or those with a claim. Returns the cutoff in force, in Unix
   * seconds. In a cluster it resolves once every slot has it. It is safe to repeat.
   */
  async revokeAll(options: RevokeAllOptions = {}): Promise<number> {
    validate(options, syntax.REVOKE_ALL);
    const { claim, realm, by, reason } = options;
    const send = async (target: string, before: number | undefined): Promise<number> => {
      const words = this.words({ claim, realm, by, reason, before }, syntax.REVOKE_ALL);
      return Number(await this.router.withSubject('JWT.REVOKEALL', target, words));
    };
    try {
      return await setCutoff(this.link.driver, send, options.before);
    } finally {
      // A call that fails may still have reached most of a cluster.
      await this.catchUp();
    }
  }

  /** Lists a login's session. Issue tokens only if it is `started`, with the version it returns. */
  async startSession(
    subject: string,
    session: string,
    options: StartSessionOptions = {},
  ): Promise<SessionStart> {
    const reply = this.write('JWT.STARTSESSION', [subject, session], options, syntax.START_SESSION);
    return toSessionStart(await reply);
  }

  /** The subject's live sessions, latest activity first. */
  async sessions(subject: string, options: RealmOptions = {}): Promise<Session[]> {
    return toSessions(await this.read('JWT.SESSIONS', subject, options));
  }

  /** Returns false if it had ended already or, with `owned`, is not on the subject's list. */
  async endSession(
    subject: string,
    session: string,
    options: EndSessionOptions = {},
  ): Promise<boolean> {
    const reply = await this.write(
      'JWT.ENDSESSION',
      [subject, session],
      options,
      syntax.END_SESSION,
    );
    // With `owned` the id comes from a user, who must not be able to empty the whole cache.
    return this.ended(reply, options.owned ? spellings(subject) : 'everything');
  }

  /** Ends all of the subject's tokens but this session's. Returns how many listed sessions ended. */
  async endOthers(subject: string, session: string, options: WriteOptions = {}): Promise<number> {
    return Number(await this.write('JWT.ENDOTHERS', [subject, session], options));
  }

  /** The subject's audit records, newest first. The server keeps them under `audit-retention`. */
  async history(subject: string, options: HistoryOptions = {}): Promise<AuditRecord[]> {
    return toAuditRecords(await this.read('JWT.HISTORY', subject, options, syntax.HISTORY));
  }

  /** Ends the subject's tokens, and erases its history and devices. False if nothing was stored. */
  async forget(subject: string, options: WriteOptions = {}): Promise<boolean> {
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
    subject: string,
    options: RealmOptions,
    allowed = syntax.READ,
  ): Promise<unknown> {
    return this.router.withSubject(name, subject, this.words(options, allowed));
  }

  private async write(
    name: string,
    [subject, ...rest]: [string, ...string[]],
    options: WriteOptions,
    allowed = syntax.WRITE,
  ): Promise<unknown> {
    const reply = await this.router.withSubject(name, subject, [
      ...rest,
      ...this.words(options, allowed),
    ]);
    await this.catchUp();
    return reply;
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
