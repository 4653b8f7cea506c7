FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /busbar ./cmd/busbar

# The image holds no PostgreSQL: give it DATABASE_URL.
FROM alpine:3
RUN adduser -D -u 10001 -h /var/lib/busbar busbar
COPY --from=build /busbar /usr/local/bin/busbar
COPY LICENSE /usr/share/doc/busbar/
ENV BUSBAR_LISTEN=0.0.0.0:8080 BUSBAR_DATA_DIR=/var/lib/busbar BUSBAR_POSTGRES_MIRROR=none
USER 10001:10001
VOLUME /var/lib/busbar
EXPOSE 8080
HEALTHCHECK --start-period=1m CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["busbar"]
CMD ["serve"]
