// As the NestJS manual has them. Nothing here knows of revocation.

import {
  type CanActivate,
  createParamDecorator,
  type ExecutionContext,
  Injectable,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { GqlExecutionContext } from '@nestjs/graphql';
import { AuthGuard } from '@nestjs/passport';
import type { Login } from './strategies.js';

export const Public = Reflector.createDecorator<true>({ transform: () => true });
export const Roles = Reflector.createDecorator<string[]>();
export const User = createParamDecorator((_, context: ExecutionContext) => requestOf(context).user);

function requestOf(context: ExecutionContext): { user?: Login } {
  if (context.getType() === 'http') return context.switchToHttp().getRequest();
  return GqlExecutionContext.create(context).getContext<{ req: { user?: Login } }>().req;
}

@Injectable()
export class JwtAuthGuard extends AuthGuard('jwt') {
  constructor(private readonly reflector: Reflector) {
    super();
  }

  override canActivate(context: ExecutionContext): ReturnType<CanActivate['canActivate']> {
    const isPublic = this.reflector.get<true | undefined>(Public, context.getHandler());
    return isPublic ?? super.canActivate(context);
  }

  override getRequest(context: ExecutionContext): unknown {
    return requestOf(context);
  }
}

@Injectable()
export class RolesGuard implements CanActivate {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext): boolean {
    const roles = this.reflector.get<string[] | undefined>(Roles, context.getHandler());
    return roles?.some((role) => requestOf(context).user?.roles.includes(role)) ?? true;
  }
}
