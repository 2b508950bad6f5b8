import { randomUUID } from 'node:crypto';
import {
  Body,
  Controller,
  ForbiddenException,
  HttpCode,
  Post,
  UnauthorizedException,
  UseGuards,
} from '@nestjs/common';
import { JwtService } from '@nestjs/jwt';
import { AuthGuard } from '@nestjs/passport';
import { Guard } from 'redis-jwt-guard';
import { Public, User } from './guards.js';
import type { Login } from './strategies.js';

/** They stand in for your database, which holds hashes. */
const USERS = [
  { id: 1, name: 'admin', password: 'change-me', roles: ['admin'] },
  { id: 2, name: 'guest', password: 'change-me', roles: [] },
];

export interface Tokens {
  readonly access: string;
  readonly refresh: string;
}

@Controller('auth')
export class AuthController {
  constructor(
    private readonly jwt: JwtService,
    private readonly guard: Guard,
  ) {}

  @Public()
  @Post('login')
  async login(@Body('name') name: unknown, @Body('password') password: unknown): Promise<Tokens> {
    const user = USERS.find((known) => known.name === name);
    if (!user) throw new UnauthorizedException();
    // The version first: if the password changes while it is checked, no session starts.
    const [version, sid] = [await this.guard.getVersion(user.id), randomUUID()];
    if (user.password !== password) throw new UnauthorizedException();
    const { status } = await this.guard.startSession(user.id, sid, { version });
    if (status !== 'started') throw new ForbiddenException();
    return this.sign({ sub: user.id, sid, tv: version, roles: user.roles });
  }

  /** `sid` and `tv` are copied, so a logout just now ends the new tokens too. */
  @Public()
  @UseGuards(AuthGuard('jwt-refresh'))
  @Post('refresh')
  refresh(@User() login: Login): Tokens {
    return this.sign(login);
  }

  @Post('logout')
  @HttpCode(204)
  async logout(@User() { sub, sid }: Login): Promise<void> {
    await this.guard.endSession(sub, sid);
  }

  @Post('logout-everywhere')
  @HttpCode(204)
  async logoutEverywhere(@User() { sub }: Login): Promise<void> {
    await this.guard.bumpVersion(sub);
  }

  private sign(login: Login): Tokens {
    const under = (secret: string | undefined, expiresIn: '15m' | '14d'): string =>
      this.jwt.sign(login, { secret, expiresIn, jwtid: randomUUID() });
    const { JWT_SECRET, JWT_REFRESH_SECRET } = process.env;
    return { access: under(JWT_SECRET, '15m'), refresh: under(JWT_REFRESH_SECRET, '14d') };
  }
}
