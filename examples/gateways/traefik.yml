# Traefik 3 on port 8080. Its routes are in traefik-routes.yml.
#
#   traefik --configFile traefik.yml

global:
  checkNewVersion: false
  sendAnonymousUsage: false

entryPoints:
  web:
    address: 127.0.0.1:8080

providers:
  file:
    filename: traefik-routes.yml
