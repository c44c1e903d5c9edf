# Untested: see docs/cluster.md.
FROM node:22-bookworm-slim AS console
WORKDIR /src/web
COPY web/package.json web/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY web ./
RUN npm run build

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=console /src/web/dist web/dist
RUN go build -trimpath -o /freshet ./cmd/freshet

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata && rm -rf /var/lib/apt/lists/* \
 && useradd --system freshet && install -d -o freshet /var/lib/freshet
COPY --from=build /freshet /usr/local/bin/freshet
USER freshet
VOLUME /var/lib/freshet
# These addresses are not loopback, so the server also needs FRESHET_ADMIN_TOKEN.
ENV FRESHET_DATA=/var/lib/freshet FRESHET_LISTEN=:7070 FRESHET_PG_LISTEN=:7432
EXPOSE 7070 7432
ENTRYPOINT ["freshet"]
CMD ["serve"]
