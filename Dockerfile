# A stand-in for the official `redis` image. See docs/container.md.
ARG RUST_IMAGE=docker.io/library/rust:1.95-slim-trixie
ARG BASE_IMAGE=docker.io/library/debian:trixie-slim

FROM ${RUST_IMAGE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends libssl-dev pkg-config
WORKDIR /src
COPY . .
RUN --mount=type=cache,id=ruddle-target,target=/src/target \
    cargo build --release --locked --bin ruddle \
    && install --strip target/release/ruddle /ruddle

FROM ${BASE_IMAGE}
# The ids are the official image's, so that its volumes work here and ours work there.
# The group may write to /data for the sake of a root that has no capabilities.
# Health checks in compose files rely on the exit codes of the real redis-cli.
RUN groupadd --system --gid 999 redis \
    && useradd --system --uid 999 --gid redis --home-dir /data redis \
    && apt-get update \
    && apt-get install --yes --no-install-recommends libssl3t64 procps redis-tools tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner redis --group root --mode 775 /data \
    && ln --symbolic ruddle /usr/local/bin/redis-server
COPY --from=build /ruddle /usr/local/bin/
COPY container/docker-entrypoint.sh /usr/local/bin/

# Only published ports can be reached from outside. A config file, a variable or a flag overrides it.
ENV RUDDLE_DEFAULT_PROTECTED_MODE=no
VOLUME /data
WORKDIR /data
EXPOSE 6379
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m CMD ["ruddle", "healthcheck"]
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]
