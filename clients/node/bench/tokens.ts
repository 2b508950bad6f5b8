import { type KeyObject, randomInt, randomUUID } from 'node:crypto';
import jwt, { type Algorithm } from 'jsonwebtoken';

export const TOKEN_COUNT = 10_000;
const [SHORTEST, LONGEST] = [500, 850];

/** Tokens of different subjects, with lengths spread evenly over the range. */
export function mint(algorithm: Algorithm, key: KeyObject): Buffer[] {
  const sign = (index: number, scope: string): string =>
    jwt.sign({ sub: `${100_000 + index}`, jti: randomUUID().slice(-12), tv: 0, scope }, key, {
      algorithm,
      expiresIn: '1h',
    });
  const bare = sign(0, '').length;
  return Array.from({ length: TOKEN_COUNT }, (_, index) => {
    const padding = Math.floor(((randomInt(SHORTEST + 2, LONGEST - 1) - bare) * 3) / 4);
    return Buffer.from(sign(index, 'x'.repeat(padding)));
  });
}

/** Each token `times` over, shuffled. Every string is new, as from HTTP, so V8 has no hash of it. */
export function requestsFor(tokens: Buffer[], times: number): string[] {
  return Array.from({ length: times }, () => tokens)
    .flat()
    .map((token) => ({ token, place: Math.random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ token }) => token.toString('latin1'));
}
