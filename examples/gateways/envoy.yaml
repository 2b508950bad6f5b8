# Envoy 1.40 on port 8080, before an application on port 3000.
#
#   envoy --config-path envoy.yaml

static_resources:
  listeners:
    - address:
        socket_address: { address: 127.0.0.1, port_value: 8080 }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: gateway
                # The default refuses a token of 60 KB.
                max_request_headers_kb: 96
                upgrade_configs: [{ upgrade_type: websocket }]
                route_config:
                  virtual_hosts:
                    - name: application
                      domains: ["*"]
                      # The pages that may call. CORS belongs in the gateway, or a page could not
                      # read a 401. It also answers preflights, which have no token.
                      typed_per_filter_config:
                        envoy.filters.http.cors:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
                          allow_origin_string_match: [{ exact: "https://app.example.com" }]
                          allow_methods: "*"
                          allow_headers: "Authorization, *"
                          expose_headers: "WWW-Authenticate, *"
                      routes:
                        # These need no token.
                        - match: { path: /health }
                          route: { cluster: application }
                          typed_per_filter_config: &unchecked
                            envoy.filters.http.ext_authz:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                              disabled: true
                        - match: { path: /oauth/revoke }
                          route: { cluster: redis-jwt, prefix_rewrite: /revoke }
                          typed_per_filter_config: *unchecked
                        - match: { path: /oauth/logout }
                          route: { cluster: redis-jwt, prefix_rewrite: /logout }
                          typed_per_filter_config: *unchecked
                        - match: { prefix: /.well-known/oauth-protected-resource }
                          route: { cluster: redis-jwt }
                          typed_per_filter_config: *unchecked
                        # The default timeout cuts off an upload or an event stream.
                        - match: { prefix: / }
                          route: { cluster: application, timeout: 0s }
                http_filters:
                  - name: envoy.filters.http.header_mutation
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                      mutations:
                        request_mutations:
                          # Applications read _, . and other punctuation in a header's name as -.
                          - remove_on_match:
                              key_matcher: { safe_regex: { regex: "x[^a-z0-9]auth[^a-z0-9].*" } }
                  - name: envoy.filters.http.cors
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      # The default is 403.
                      status_on_error: { code: ServiceUnavailable }
                      allowed_headers:
                        patterns: [{ exact: cookie }, { exact: dpop }]
                      http_service:
                        # A check can wait two seconds for a new key.
                        server_uri: { uri: "http://127.0.0.1:8480", cluster: redis-jwt, timeout: 4s }
                        path_prefix: /check/default
                        authorization_request:
                          headers_to_add:
                            - { key: x-forwarded-method, value: "%REQ(:METHOD)%" }
                            - { key: x-forwarded-uri, value: "%REQ(:PATH)%" }
                        authorization_response:
                          allowed_upstream_headers:
                            patterns: [{ exact: x-auth-subject }]
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: redis-jwt
      connect_timeout: 1s
      # Envoy has to close an idle connection before the service does.
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          common_http_protocol_options: { idle_timeout: 60s }
          explicit_http_config: { http_protocol_options: {} }
      load_assignment:
        cluster_name: redis-jwt
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: { address: 127.0.0.1, port_value: 8480 }
    - name: application
      load_assignment:
        cluster_name: application
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: { address: 127.0.0.1, port_value: 3000 }
