# Three nodes with their catalog and store, to try a cluster on one machine. Untested: see docs/cluster.md.
#   FRESHET_ADMIN_TOKEN=... PASSWORD=... docker compose up --build
x-node: &node
  build: .
  environment:
    FRESHET_ADMIN_TOKEN: ${FRESHET_ADMIN_TOKEN:?choose a token}
    FRESHET_CATALOG: postgres://freshet@catalog/freshet?sslmode=disable
    PGPASSWORD: ${PASSWORD:?choose a password for PostgreSQL and S3}
    FRESHET_STORE: s3://freshet/data
    AWS_ENDPOINT_URL: http://store:8333
    AWS_ACCESS_KEY_ID: freshet
    AWS_SECRET_ACCESS_KEY: ${PASSWORD}
  depends_on:
    catalog: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}
  # A new store takes some 15 seconds to accept files.
  restart: on-failure
  stop_grace_period: 30s

services:
  node1: {<<: *node, hostname: node1, ports: ["127.0.0.1:7070:7070", "127.0.0.1:7432:7432"]}
  node2: {<<: *node, hostname: node2, ports: ["127.0.0.1:7071:7070"]}
  node3: {<<: *node, hostname: node3, ports: ["127.0.0.1:7072:7070"]}

  catalog:
    image: postgres:15
    environment: {POSTGRES_USER: freshet, POSTGRES_PASSWORD: "${PASSWORD}"}
    volumes: ["catalog:/var/lib/postgresql/data"]
    healthcheck: {test: pg_isready -h 127.0.0.1 -U freshet, interval: 2s, retries: 30}

  store:
    image: chrislusf/seaweedfs:4.18
    command: server -dir=/data -ip=store -s3 -master.telemetry=false
    environment: {AWS_ACCESS_KEY_ID: freshet, AWS_SECRET_ACCESS_KEY: "${PASSWORD}"}
    volumes: ["store:/data"]

  bucket:
    image: chrislusf/seaweedfs:4.18
    depends_on: [store]
    entrypoint:
      - sh
      - -c
      - until printf 's3.bucket.create -name freshet\ns3.bucket.list\n' | weed shell -master=store:9333 | grep -q 'freshet.*size'; do sleep 2; done

volumes: {catalog: {}, store: {}}
