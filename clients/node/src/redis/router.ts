import { guessTag } from '../claims/tag.js';
import { GuardError, isOutage } from '../errors.js';
import { toVerdict } from '../replies.js';
import { flawOf } from '../token.js';
import type { Verdict } from '../types.js';
import type { Link } from './link.js';

/** Puts the argument that picks the cluster slot first, and keeps harmful arguments off the wire. */
export class Router {
  constructor(
    private readonly link: Link,
    private readonly maxBytes: number,
    private readonly tagClaims: readonly string[],
  ) {}

  /**
   * A flawed token and an outage are verdicts here. It throws only on a fault. It always asks for
   * the cause, which tells whether an unknown key is worth a wait.
   */
  async verdict(name: string, token: string, words: string[]): Promise<Verdict> {
    try {
      return toVerdict(await this.withToken(name, token, [...words, 'WITHCAUSE']));
    } catch (error) {
      if (error instanceof MalformedToken) return { status: 'malformed', detail: error.detail };
      if (isOutage(error)) return { status: 'unavailable', detail: error.message };
      throw error;
    }
  }

  /** A flawed token gets the error that the module has for one. */
  async withToken(name: string, token: string, words: string[]): Promise<unknown> {
    const flaw = flawOf(token, this.maxBytes);
    if (flaw !== undefined) throw new MalformedToken(flaw);
    this.#checkWords(words);
    const tag = this.link.driver.isCluster ? `{${guessTag(token, this.tagClaims)}}` : '';
    try {
      return await this.link.send([name, tag + token, ...words]);
    } catch (error) {
      const isMisrouted = error instanceof GuardError && error.code === 'JWTSLOT';
      const rightTag = isMisrouted ? /\{[^}]+\}$/.exec(error.message)?.[0] : undefined;
      if (rightTag === undefined) throw error;
      return this.link.send([name, rightTag + token, ...words]);
    }
  }

  async withSubject(name: string, subject: string, words: string[]): Promise<unknown> {
    this.#checkWords([subject, ...words]);
    return this.link.send([name, subject, ...words]);
  }

  isTooLong(word: unknown): boolean {
    return typeof word === 'string' && word.length > this.maxBytes;
  }

  /** ioredis would spread an array, say from a request's body, into further arguments. */
  #checkWords(words: unknown[]): void {
    for (const word of words) {
      if (typeof word !== 'string') throw new TypeError('an argument is not a string');
      if (this.isTooLong(word)) {
        throw new RangeError('an argument is longer than maxTokenBytes');
      }
    }
  }
}

class MalformedToken extends GuardError {
  constructor(readonly detail: string) {
    super('JWTINVALID', `JWTINVALID malformed: ${detail}`, false);
  }
}
