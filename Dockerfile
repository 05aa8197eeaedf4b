ARG GO_IMAGE=golang:1.27

# Go cross-compiles, so the builder runs natively whatever the target. Its steps
# need no shell, so any image that holds the Go toolchain will do.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
ARG VERSION
ENV CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH \
    GOFLAGS="-trimpath -buildvcs=false '-ldflags=-s -w -X sidedoor/internal/cli.release=$VERSION'"
WORKDIR /src
COPY . .
RUN ["go", "build", "-o", "/sidedoor", "."]

FROM scratch
ARG VERSION
ARG REVISION
ARG SOURCE
LABEL org.opencontainers.image.title="Sidedoor" \
      org.opencontainers.image.description="Messages between coding agents, as an MCP stdio server" \
      org.opencontainers.image.licenses="MIT" \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$REVISION" \
      org.opencontainers.image.source="$SOURCE"
COPY --from=build /sidedoor /sidedoor
COPY LICENSE /LICENSE
# With this set, Sidedoor stops unless its folder is mounted and it runs as the folder's user.
ENV SIDEDOOR_CONTAINER=1
USER 65532:65532
ENTRYPOINT ["/sidedoor"]
