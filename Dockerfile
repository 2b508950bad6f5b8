# docker build -t redis-jwt .
# docker run -v "$PWD/keys.pem:/keys.pem:ro" -v jwt-data:/data redis-jwt --jwt.key-file /keys.pem

# Built on the older Debian, so that it loads on the Redis image whichever that is based on.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN make install DESTDIR=/staged && strip /staged/usr/local/lib/redis/modules/libredis_jwt.so

FROM redis:8
# Not in lib/redis/modules: the image's entry point loads all that is there, and a second load fails.
COPY --from=build /staged/usr/local/lib/redis/modules/ /usr/local/lib/redis-jwt/
COPY --from=build /staged/usr/local/share/doc/ /usr/local/share/doc/
# A container is reached through its published port, so it listens as the official image does.
RUN sed -e 's|/lib/redis/modules/|/lib/redis-jwt/|' -e '/^bind /d' \
    /usr/local/share/doc/redis-jwt/redis.conf.example >/etc/redis-jwt.conf
ENTRYPOINT ["docker-entrypoint.sh", "redis-server", "/etc/redis-jwt.conf"]
