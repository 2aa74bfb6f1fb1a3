# Set SITE_URL and POSTGRES_PASSWORD (letters and digits) in deploy/.env. See docs/deployment.md.
name: evalsite

x-evalsite: &evalsite
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  environment:
    SITE_URL: ${SITE_URL:?the address that people open, such as https://eval.example.org}
    DATABASE_URL: postgres://evalsite:${POSTGRES_PASSWORD:?}@database/evalsite
    BROKER_URL: redis://broker/0
    # The proxy's requests come from Docker's gateway. The port is published only on loopback.
    EVALSITE_PROXY: "*"
  volumes: [data:/data]

services:
  # The pages, and the workers of the cpu and served queues.
  site:
    <<: *evalsite
    command: up --host 0.0.0.0 --queue cpu
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      database: { condition: service_healthy }
      broker: { condition: service_started }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s

  models:
    <<: *evalsite
    command: worker --queue gpu
    depends_on:
      site: { condition: service_healthy }
    # On a host with NVIDIA's container toolkit, add:  gpus: all

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: evalsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, evalsite]
      interval: 5s

  # Nothing in it needs to last: a lost message is sent again.
  broker:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  database:
