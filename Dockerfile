# Any image with Go and CA roots will do.
ARG BUILDER_IMAGE=docker.io/library/golang:1.26

# The builder runs on the build machine's platform and cross-compiles, so arm64 needs no emulator.
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /upgrade-auditor ./cmd/upgrade-auditor

FROM scratch
ARG VERSION=dev
LABEL org.opencontainers.image.title=upgrade-auditor \
      org.opencontainers.image.description="Says whether a Kubernetes cluster can upgrade" \
      org.opencontainers.image.version=$VERSION
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /upgrade-auditor /upgrade-auditor
# Numeric, so that runAsNonRoot can verify it. Any other UID works too.
USER 65532:65532
EXPOSE 9746
ENTRYPOINT ["/upgrade-auditor"]
CMD ["serve", "--listen=:9746"]
