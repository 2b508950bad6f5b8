// The module's reading of what a token calls itself, for when the module cannot be asked.

import { isObject, unverified } from '../token.js';
import type { CheckOptions } from '../types.js';
import type { Written } from './written.js';

const LOGOUT_EVENT = 'http://schemas.openid.net/event/backchannel-logout';
const SECURITY_EVENTS = 'https://schemas.openid.net/secevent/';
const SECURITY_EVENT_TYPES = ['secevent+jwt', 'global-token-revocation+jwt'];

/** By claim, the marks of a refresh or an ID token. */
const MARKS = {
  typ: /^(refresh(_token)?|offline|id)$/i,
  token_use: /^(refresh(_token)?|id)$/i,
  type: /^refresh(_token)?$/i,
  token_type: /^refresh(_token)?$/i,
  use: /^refresh(_token)?$/i,
};

/** RFC 8725 section 3.12: an outage must not let another kind pass for an access token. */
export function wrongKind(
  token: string,
  payload: Written,
  options: CheckOptions,
): string | undefined {
  const [{ typ }, claims] = [unverified(token, 'header'), unverified(token, 'payload')];
  const events = isObject(claims.events) ? Object.keys(claims.events) : [];
  if (isType(typ, 'logout+jwt') || events.includes(LOGOUT_EVENT)) {
    return 'the token is a logout token';
  }
  const isSecurityEvent =
    isSecurityEventType(typ) || events.some((event) => event.startsWith(SECURITY_EVENTS));
  if (isSecurityEvent && !isSecurityEventType(options.typ)) {
    return 'the token is a security event, and no access token';
  }
  if (hasUnaskedMark(payload, typ, options)) return 'the token is a refresh or an ID token';
  if (payload.child('cnf')?.isNull === false && !options.bound) {
    return 'the token has cnf, so it needs its proof';
  }
  if (options.typ !== undefined && !isType(typ, options.typ)) {
    return `the header's typ is not ${options.typ}`;
  }
  return undefined;
}

function hasUnaskedMark(payload: Written, typ: unknown, options: CheckOptions): boolean {
  const askedOf = (name: string): unknown[] => [
    options.claims?.[name],
    ...(options.anyOf?.[name] ?? []),
  ];
  const areAskedFor = Object.entries(MARKS).flatMap(([name, mark]) => {
    const texts =
      payload
        .child(name)
        ?.items()
        .flatMap((item) => item.text ?? []) ?? [];
    const asked = [name, `/${name}`].flatMap(askedOf);
    return texts.filter((text) => mark.test(text)).map((text) => asked.includes(text));
  });
  if (isType(typ, 'refresh+jwt')) areAskedFor.push(isType(options.typ, 'refresh+jwt'));
  return areAskedFor.length > 0 && !areAskedFor.includes(true);
}

function isSecurityEventType(typ: unknown): boolean {
  return SECURITY_EVENT_TYPES.some((type) => isType(typ, type));
}

/** RFC 7515 section 4.1.9: case does not matter, and `application/` may be left out. */
function isType(typ: unknown, wanted: string): boolean {
  const short = (type: string): string => type.toLowerCase().replace(/^application\//, '');
  return typeof typ === 'string' && short(typ) === short(wanted);
}
