# Prometheus rules for redis-jwt serve, scraped as the job redis-jwt.
# Every instance of the service reports every node, so the rules on nodes drop `instance`.

groups:
  - name: redis-jwt-service
    rules:
      - alert: RedisJwtServiceDown
        expr: up{job="redis-jwt"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: RedisJwtChecksFail
        expr: |
          sum without (route, code) (rate(redis_jwt_http_requests_total{route=~"/check|/introspect", code="503"}[5m]))
            / sum without (route, code) (rate(redis_jwt_http_requests_total{route=~"/check|/introspect"}[5m])) > 0.01
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} answers {{ $value | humanizePercentage }} of checks with 503. Its log says why."

      # As with a wrong issuer or audience. A stranger's few tries on a quiet night are too few.
      - alert: RedisJwtAllTokensRefused
        expr: |
          sum without (status) (increase(redis_jwt_http_checks_total{status!~"valid|no-token|unavailable"}[10m]))
            > 20 + 20 * sum without (status) (increase(redis_jwt_http_checks_total{status="valid"}[10m]))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The policy {{ $labels.policy }} refuses nearly every token. The log of {{ $labels.instance }} says why."

      - alert: RedisJwtRevocationsFail
        expr: increase(redis_jwt_http_requests_total{route="/revoke", code="503"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.route }} has answered 503, so those tokens may still be valid."

      - alert: RedisJwtLogoutsGivenUp
        expr: increase(redis_jwt_http_logouts_given_up_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} could not apply logouts. Its log names each subject and session."

      - alert: RedisJwtPoliciesNotRead
        expr: redis_jwt_http_reload_failed == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has met a bad --config file, and keeps its old policies."

      - alert: RedisJwtLogoutsRefused
        expr: increase(redis_jwt_http_requests_total{route="/logout", code="400"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refuses logout tokens. If they are your provider's, check logout-audience."

      - alert: RedisJwtConnectionsRefused
        expr: increase(redis_jwt_http_refused_connections_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has reached --max-connections."

  - name: redis-jwt-nodes
    rules:
      - alert: RedisJwtPrimaryUnhealthy
        expr: min without (instance) (redis_jwt_node_healthy{role="primary"}) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.node }} is down or fails JWT.HEALTH. Run redis-jwt status."

      - alert: RedisJwtReplicaDown
        expr: min without (instance) (redis_jwt_node_up{role="replica"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} is down or lacks the module, so it cannot take over."

      # A replica that is cut off just vanishes from its primary's list.
      - alert: RedisJwtReplicationBroken
        expr: |
          max without (instance) (redis_jwt_node_replicas{role="primary"})
            < max without (instance) (max_over_time(redis_jwt_node_replicas{role="primary"}[1d]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} has fewer replicas in sync than it had, so a failover may lose revocations."

      - alert: RedisJwtRevocationsUnconfirmed
        expr: max without (instance) (increase(redis_jwt_unconfirmed_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The replicas of {{ $labels.node }} do not confirm revocations in time."

      - alert: RedisJwtRevocationsLost
        expr: max without (instance) (redis_jwt_lost_at) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.node }} has lost revocations, and refuses all earlier tokens. Run redis-jwt status."

      - alert: RedisJwtRevocationsEvicted
        expr: max without (instance) (redis_jwt_evictions_total + redis_jwt_lost_to_maxmemory_total) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.node }} has dropped revocations to make room, so their tokens may be valid again."

      - alert: RedisJwtStateFileFails
        expr: max without (instance) (redis_jwt_state_file_failed) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} cannot write the module's file in its dir, so a restart may count as a loss."

      - alert: RedisJwtNodesDiffer
        expr: count by (job) (count by (job, keys_fingerprint, settings_fingerprint) (redis_jwt_node_info)) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The nodes differ in their keys or settings. Run redis-jwt status."

      - alert: RedisJwtReloadFailed
        expr: max without (instance) (redis_jwt_reload_failed) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} cannot read its key or realm files, and keeps the old keys."

      - alert: RedisJwtKeyFetchFails
        expr: max without (instance) (redis_jwt_jwks_failures) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} cannot fetch the keys of realm {{ $labels.realm }}."

      - alert: RedisJwtAuditRecordsLost
        expr: max without (instance) (increase(redis_jwt_audit_errors_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} could not write audit records."
