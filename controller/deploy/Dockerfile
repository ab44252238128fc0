# From the repository's root:
#   docker build -f controller/deploy/Dockerfile --target lbsim-controller -t lbsim-controller .
#   docker build -f controller/deploy/Dockerfile --target lbsim -t lbsim .

FROM rust:1.95-bookworm AS source
WORKDIR /src
COPY . .

# Each package is built alone, so that the testbed's features, such as tokio's paused clock, stay out of production.
FROM source AS build-controller
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --locked --profile production -p lbsim-controller && cp target/production/lbsim-controller /
# Kubermatic's operator starts /lb-updater. The link is in a folder, as COPY follows one that it is given by name.
RUN mkdir /links && ln -s /usr/local/bin/lbsim-controller /links/lb-updater

FROM source AS build-lbsim
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --locked --release -p lbsim && cp target/release/lbsim /

# glibc and the public certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot AS base
COPY LICENSE /usr/share/doc/lbsim/LICENSE
USER 65532:65532

FROM base AS lbsim
COPY --from=build-lbsim /lbsim /usr/local/bin/lbsim
ENTRYPOINT ["lbsim"]

FROM base AS lbsim-controller
COPY --from=build-controller /lbsim-controller /usr/local/bin/lbsim-controller
COPY --from=build-controller /links/ /
ENTRYPOINT ["lbsim-controller"]
