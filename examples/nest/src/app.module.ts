import { ApolloDriver, type ApolloDriverConfig } from '@nestjs/apollo';
import { Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD } from '@nestjs/core';
import { GraphQLModule } from '@nestjs/graphql';
import { JwtModule } from '@nestjs/jwt';
import { AuthController } from './auth.controller.js';
import { JwtAuthGuard, RolesGuard } from './guards.js';
import { ProfileController, ProfileResolver } from './profile.js';
import { OutageFilter, RedisJwtModule } from './redis-jwt.module.js';
import { JwtStrategy, RefreshStrategy } from './strategies.js';

@Module({
  imports: [
    RedisJwtModule,
    JwtModule.register({}),
    GraphQLModule.forRoot<ApolloDriverConfig>({ driver: ApolloDriver, autoSchemaFile: true }),
  ],
  controllers: [AuthController, ProfileController],
  providers: [
    JwtStrategy,
    RefreshStrategy,
    ProfileResolver,
    { provide: APP_GUARD, useClass: JwtAuthGuard },
    { provide: APP_GUARD, useClass: RolesGuard },
    { provide: APP_FILTER, useClass: OutageFilter },
  ],
})
export class AppModule {}
