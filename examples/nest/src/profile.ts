import { Controller, Get } from '@nestjs/common';
import { Int, Query, Resolver } from '@nestjs/graphql';
import { Roles, User } from './guards.js';
import type { Login } from './strategies.js';

@Controller()
export class ProfileController {
  @Get('me')
  me(@User() { sub }: Login): { id: number } {
    return { id: sub };
  }

  @Get('admin')
  @Roles(['admin'])
  admin(): string {
    return 'welcome';
  }
}

@Resolver()
export class ProfileResolver {
  @Query(() => Int)
  me(@User() { sub }: Login): number {
    return sub;
  }
}
