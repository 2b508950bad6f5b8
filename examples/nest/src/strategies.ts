import { Injectable } from '@nestjs/common';
import { PassportStrategy } from '@nestjs/passport';
import { ExtractJwt } from 'passport-jwt';
import { Guard } from 'redis-jwt-guard';
import { Strategy } from 'redis-jwt-guard/passport';

/** What both kinds of token carry, and what `request.user` is. */
export interface Login {
  readonly sub: number;
  readonly sid: string;
  readonly tv: number;
  readonly roles: string[];
}

@Injectable()
export class JwtStrategy extends PassportStrategy(Strategy) {
  constructor(guard: Guard) {
    super({ guard, jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken() });
  }

  validate({ sub, sid, tv, roles }: Login): Login {
    return { sub, sid, tv, roles };
  }
}

/** It spends the token. Parallel tabs both go on, and a replay after 30 seconds ends the session. */
@Injectable()
export class RefreshStrategy extends PassportStrategy(Strategy, 'jwt-refresh') {
  constructor(guard: Guard) {
    super({ guard, refresh: true, jwtFromRequest: ExtractJwt.fromBodyField('refresh') });
  }

  validate({ sub, sid, tv, roles }: Login): Login {
    return { sub, sid, tv, roles };
  }
}
