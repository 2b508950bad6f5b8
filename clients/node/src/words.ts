// Each command's options, declared once: what a value must be, and the words that it becomes.

import type * as types from './types.js';
import {
  BOOLEAN,
  CLAIM_NAMES,
  type Kind,
  LISTS_BY_NAME,
  NUMBER,
  ONE_CLAIM,
  SCOPES,
  STRING,
  STRINGS_BY_NAME,
  validate,
} from './validate.js';

interface Option<Value> extends Kind {
  /** Appends to the one array, since `flatMap` would double the cost of a cached check. */
  readonly addTo: (words: string[], value: Value) => void;
}

/** The compiler sees to it that no option is left out. */
export type Syntax<Options> = {
  readonly [Name in keyof Options & string]: Option<NonNullable<Options[Name]>>;
};

export function listOf(value: string | readonly string[] = []): readonly string[] {
  return typeof value === 'string' ? [value] : value;
}

function text(keyword: string): Option<string> {
  return { ...STRING, addTo: (words, value) => words.push(keyword, value) };
}

function number(keyword: string): Option<number> {
  return { ...NUMBER, addTo: (words, value) => words.push(keyword, String(value)) };
}

function flag(keyword: string): Option<boolean> {
  return { ...BOOLEAN, addTo: (words, isSet) => isSet && words.push(keyword) };
}

function repeated(keyword: string, kind: Kind): Option<string | readonly string[]> {
  return {
    ...kind,
    addTo(words, values) {
      for (const value of listOf(values)) words.push(keyword, value);
    },
  };
}

function claims(kind: Kind): Option<Readonly<Record<string, string>>> {
  return {
    ...kind,
    addTo(words, named) {
      for (const [name, value] of Object.entries(named)) words.push('CLAIM', name, value);
    },
  };
}

export const READ: Syntax<types.RealmOptions> = { realm: text('REALM') };
export const WRITE: Syntax<types.WriteOptions> = {
  ...READ,
  by: text('BY'),
  reason: text('REASON'),
};

export const EXPLAIN: Syntax<types.DemandOptions> = {
  ...READ,
  claims: claims(STRINGS_BY_NAME),
  typ: text('TYP'),
  noClaim: repeated('NOCLAIM', CLAIM_NAMES),
  scope: repeated('SCOPE', SCOPES),
  bound: flag('BOUND'),
  anyOf: {
    ...LISTS_BY_NAME,
    addTo(words, lists) {
      for (const [name, list] of Object.entries(lists)) {
        words.push('ANYOF', name, String(list.length), ...list);
      }
    },
  },
};

/** `withCause` becomes no word, since the router asks for the cause of every verdict. */
export const CHECK: Syntax<types.CheckOptions> = {
  ...EXPLAIN,
  withCause: { ...BOOLEAN, addTo: () => undefined },
};

export const CONSUME: Syntax<types.ConsumeOptions> = {
  ...CHECK,
  ...WRITE,
  graceSeconds: number('GRACE'),
  onReuse: text('ONREUSE'),
};

export const REVOKE: Syntax<types.RevokeOptions> = {
  ...WRITE,
  session: flag('SESSION'),
  soFar: flag('SOFAR'),
};
export const REVOKE_ID: Syntax<types.RevokeIdOptions> = { ...WRITE, exp: number('EXAT') };
export const BAN: Syntax<types.BanOptions> = { ...WRITE, seconds: number('EX') };
export const END_SESSION: Syntax<types.EndSessionOptions> = { ...WRITE, owned: flag('OWNED') };
export const HISTORY: Syntax<types.HistoryOptions> = { ...READ, count: number('COUNT') };

export const REVOKE_ALL: Syntax<types.RevokeAllOptions> = {
  ...WRITE,
  claim: claims(ONE_CLAIM),
  before: number('BEFORE'),
  force: flag('FORCE'),
};

export const UNBLOCK: Syntax<types.UnblockOptions> = {
  ...WRITE,
  claim: claims(ONE_CLAIM),
  key: text('KEY'),
};
export const BLOCK: Syntax<types.BlockOptions> = {
  ...UNBLOCK,
  seconds: number('EX'),
  force: flag('FORCE'),
};

export const START_SESSION: Syntax<types.StartSessionOptions> = {
  ...WRITE,
  version: number('VERSION'),
  max: number('MAX'),
  whenFull: text('WHENFULL'),
  idleSeconds: number('IDLE'),
  lifetimeSeconds: number('LIFETIME'),
  info: text('INFO'),
};

/** Throws a `TypeError` on an option that the syntax lacks, or that is of the wrong kind. */
export function wordsOf<Options extends types.RealmOptions>(
  options: Options,
  syntax: Syntax<Options>,
  defaultRealm: string | undefined,
): string[] {
  validate(options, syntax);
  const words: string[] = [];
  let name: keyof Options & string;
  for (name in syntax) {
    const value = options[name];
    if (value !== undefined && value !== null) syntax[name].addTo(words, value);
  }
  if (options.realm === undefined && defaultRealm !== undefined) words.push('REALM', defaultRealm);
  return words;
}
