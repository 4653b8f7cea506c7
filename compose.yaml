# Busbar and its PostgreSQL. The two secrets come from .env: see docs/install.md.
name: busbar

services:
  busbar:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      DATABASE_URL: postgres://busbar@postgres/busbar?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?put a password into .env, as docs/install.md shows}
      BUSBAR_ENCRYPTION_KEY: ${BUSBAR_ENCRYPTION_KEY:?put a key into .env, as docs/install.md shows}
      BUSBAR_PUBLIC_URL: ${BUSBAR_PUBLIC_URL:-http://localhost:8080}
    ports:
      - 127.0.0.1:8080:8080
    stop_grace_period: 1m
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: busbar
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password into .env, as docs/install.md shows}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, busbar] # over TCP, which is off while the cluster is being made
      interval: 5s
      retries: 24

volumes:
  postgres:
