ARG GO_IMAGE=golang:1.26

# The compiler runs on the builder's own platform, so no architecture needs an emulator.
FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION
ARG REVISION
ARG BRANCH
RUN stamp=github.com/prometheus/common/version && \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X $stamp.Version=$VERSION -X $stamp.Revision=$REVISION -X $stamp.Branch=$BRANCH" \
      -o /out/apiserver-log-exporter ./cmd/apiserver-log-exporter

# The exporter dials nobody and carries its own time zone data, so it needs no other file.
FROM scratch
ARG VERSION
ARG REVISION
LABEL org.opencontainers.image.title="apiserver-log-exporter" \
      org.opencontainers.image.description="Prometheus metrics from kube-apiserver's log" \
      org.opencontainers.image.source="https://github.com/apiserverlogexporter/apiserver-log-exporter" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$REVISION"
COPY --from=build /out/apiserver-log-exporter /src/LICENSE /
# Pod logs are 0640 root:root, so group 0 is what lets an unprivileged user read them.
USER 65534:0
EXPOSE 10470
ENTRYPOINT ["/apiserver-log-exporter"]
