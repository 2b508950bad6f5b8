# docker build -t redis-jwt .
# docker run -v "$PWD/keys.pem:/keys.pem:ro" -v jwt-data:/data redis-jwt --jwt.key-file /keys.pem
# docker run --user redis -e REDIS_URL redis-jwt redis-jwt serve --listen 0.0.0.0:8480
#
# The image says `empty-start lost`: on a new volume it refuses the tokens from before its start.
# If yours are already out, accept them once with `docker exec CONTAINER redis-jwt adopt --yes`.

# Built on the older Debian, so that it loads on the Redis image whichever that is based on.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN make build && cd target/release && strip libredis_jwt.so redis-jwt \
    && ../../docker/stage libredis_jwt.so redis-jwt /staged

FROM redis:8
# The official image has none, and a key URL needs them.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /staged/ /
VOLUME /data
WORKDIR /data
# It starts as root only to hand a new volume to the user redis. --user works too.
ENTRYPOINT ["/usr/local/bin/redis-jwt-entrypoint"]
