// An option that is ignored can admit anyone, or ban for good. So a misspelt or mistyped one throws.

export interface Kind {
  readonly description: string;
  readonly fits: (value: unknown) => boolean;
}

/** The kind of each option. The compiler sees to it that none is left out. */
export type Schema<Options> = { readonly [Name in keyof Options]-?: Kind };

/** Rules out arrays, maps and promises, whose contents are no properties. */
function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

function primitive(type: 'string' | 'number' | 'boolean' | 'function'): Kind {
  return { description: `a ${type}`, fits: (value) => typeof value === type };
}

export const STRING = primitive('string');
export const NUMBER = primitive('number');
export const BOOLEAN = primitive('boolean');
export const FUNCTION = primitive('function');
export const OBJECT: Kind = { description: 'an object', fits: isRecord };

export const ORIGIN: Kind = {
  description: 'an origin such as https://api.example.com',
  fits: (value) => typeof value === 'string' && /^https?:\/\/[^\s?#@]+$/i.test(value),
};

export const STRINGS_BY_NAME: Kind = {
  description: 'an object whose values are strings',
  fits: (value) => isRecord(value) && Object.values(value).every(STRING.fits),
};

export const ONE_CLAIM: Kind = {
  description: 'an object that gives exactly one claim a string',
  fits: (value) => STRINGS_BY_NAME.fits(value) && Object.keys(value as object).length === 1,
};

/** An empty list is more likely a missing setting than a wish to admit everyone, or no one. */
function isListOf(value: unknown, fits: Kind['fits']): boolean {
  // `every` alone would skip an array's holes.
  return Array.isArray(value) && value.length > 0 && Array.from(value).every(fits);
}

function oneOrMore(what: string, pattern: RegExp): Kind {
  const fits = (value: unknown): boolean => typeof value === 'string' && pattern.test(value);
  return {
    description: `${what}, or an array of one or more`,
    fits: (value) => fits(value) || isListOf(value, fits),
  };
}

export const CLAIM_NAMES = oneOrMore("a claim's name", /./s);
export const SCOPES = oneOrMore('a scope without spaces', /^[^ ]+$/);

export const LISTS_BY_NAME: Kind = {
  description: 'an object that gives one or more claims an array of one or more strings each',
  fits: (value) =>
    isRecord(value) &&
    CLAIM_NAMES.fits(Object.keys(value)) &&
    Object.values(value).every((list) => isListOf(list, STRING.fits)),
};

/** A known option may be `undefined`. No value is quoted, since it could be a token. */
export function validate(options: unknown, schema: Readonly<Record<string, Kind>>): void {
  if (!isRecord(options)) throw new TypeError('the options must be an object');
  for (const name in options) {
    const kind = Object.hasOwn(schema, name) ? schema[name] : undefined;
    if (!kind) {
      throw new TypeError(`unknown option ${name}, expected ${Object.keys(schema).join(', ')}`);
    }
    if (options[name] !== undefined && !kind.fits(options[name])) {
      throw new TypeError(`the option ${name} must be ${kind.description}`);
    }
  }
}
