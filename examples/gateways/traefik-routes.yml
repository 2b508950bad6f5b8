# Traefik before an application on port 3000.

http:
  routers:
    application:
      rule: PathPrefix(`/`)
      middlewares: [cors, redis-jwt]
      service: application
    # These need no token. The longer rule wins.
    open:
      rule: Path(`/health`)
      middlewares: [cors, no-identity]
      service: application
    endings:
      rule: Path(`/oauth/revoke`) || Path(`/oauth/logout`)
      middlewares: [cors, without-oauth]
      service: redis-jwt
    metadata:
      rule: PathPrefix(`/.well-known/oauth-protected-resource`)
      service: redis-jwt

  middlewares:
    # The pages that may call. CORS belongs in the gateway, or a page could not read a 401.
    # It also answers preflights, which have no token.
    cors:
      headers:
        accessControlAllowOriginList: [https://app.example.com]
        accessControlAllowMethods: ["*"]
        accessControlAllowHeaders: [Authorization, "*"]
        accessControlExposeHeaders: [WWW-Authenticate, "*"]
        addVaryHeader: true
    redis-jwt:
      forwardAuth:
        address: http://127.0.0.1:8480/check/default
        authRequestHeaders: [Authorization, Cookie, DPoP]
        # Drops the client's headers that match, and copies the service's. Applications read _, .
        # and other punctuation in a header's name as -.
        authResponseHeadersRegex: &identity (?i)^x[^a-z0-9]auth[^a-z0-9]
        trustForwardHeader: false
    # Only forwardAuth can drop headers by a pattern. /healthz lets everybody pass, and sets none.
    no-identity:
      forwardAuth:
        address: http://127.0.0.1:8480/healthz
        authResponseHeadersRegex: *identity
        trustForwardHeader: false
    without-oauth:
      stripPrefix:
        prefixes: [/oauth]

  services:
    application:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
    redis-jwt:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:8480
