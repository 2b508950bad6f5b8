/** A command that ended without its answer. It never holds a token. */
export class GuardError extends Error {
  override readonly name = 'GuardError';

  constructor(
    /** The server's code word, such as `JWTINVALID` or `NOPERM`, or `UNREACHABLE` or `CLOSED`. */
    readonly code: string,
    message: string,
    /** Whether Redis cannot serve at present, as opposed to a fault in the call or the data. */
    readonly isOutage: boolean,
  ) {
    super(message);
  }
}

export const UNREACHABLE = 'UNREACHABLE';

/**
 * Any other reply is a fault, which never fails open. `ASK` means that the slot is moving, and
 * `UNBLOCKED` that the server changed its role while a worker verified the token. The two codes of
 * a key fetch mean that the token may yet turn out to be valid. A check never gets them.
 */
const OUTAGE_REPLY =
  /^(ASK|BUSY|CLUSTERDOWN|JWTFETCHING|JWTFETCHPUTOFF|JWTUNAVAILABLE|JWTUNCONFIRMED|LOADING|MASTERDOWN|READONLY|TRYAGAIN|UNBLOCKED|ERR max number of clients)\b/;

const REDIRECTED = 'Too many Cluster redirections';

export function unreachable(why: string): GuardError {
  return new GuardError(UNREACHABLE, `Redis is unreachable: ${why}`, true);
}

export function isOutage(error: unknown): error is GuardError {
  return error instanceof GuardError && error.isOutage;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.constructor.name : String(error);
}

/** The library's error is not kept as the cause: ioredis attaches the arguments to it. */
export function classify(error: unknown): Error {
  if (error instanceof GuardError || error instanceof TypeError || error instanceof RangeError) {
    return error;
  }
  const message = lastMessage(error).replace(/, with args beginning with.*/s, '');
  const code = /^[A-Z]{3,}(?= |$)/.exec(message)?.[0];
  if (message.includes('subscriber mode')) return new GuardError('ERR', message, false);
  if (code === undefined) return unreachable(message);
  return new GuardError(code, message, OUTAGE_REPLY.test(message));
}

/** A cluster client that gives up wraps the error that it got last. */
function lastMessage(error: unknown): string {
  if (!(error instanceof Error && error.message.startsWith(REDIRECTED))) return messageOf(error);
  return messageOf(error.cause ?? error).replace(/^.*?Last error: \w*Error: /, '');
}
