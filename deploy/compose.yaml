# A whole site on one server. Copy env.example to .env, fill it in, and see docs/deployment.md.
name: evalsite

x-evalsite: &evalsite
  build: &build
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  env_file: .env # for the keys that bots name
  environment:
    EVALSITE_URL: ${EVALSITE_URL:?set it in deploy/.env}
    EVALSITE_SECRET_KEY: ${EVALSITE_SECRET_KEY:?set it in deploy/.env}
    # Only Caddy can reach the web server, from the network that Docker gives this project.
    EVALSITE_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
    DATABASE_URL: postgres://evalsite:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/evalsite
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis/0
  volumes:
    - data:/data
    - ./studies:/studies:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  caddy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      EVALSITE_URL: ${EVALSITE_URL}
      EVALSITE_UPSTREAM: web:8000
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  web:
    <<: *evalsite
    command: [serve, --host, 0.0.0.0, --processes, "4", --no-worker]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health/')"]
      interval: 30s
      timeout: 20s
      start_period: 60s

  worker:
    <<: *evalsite
    command: [worker]

  # Serves the bots that have `queue: gpu`. It starts only with `--profile gpu`.
  gpu-worker:
    <<: *evalsite
    profiles: [gpu]
    build:
      <<: *build
      args: {PROJECT: ".[models]"}
    command: [worker, --queue, gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: evalsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, evalsite]
      interval: 5s

  # Its messages only wake workers, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]

volumes:
  certificates:
  data:
  database:
