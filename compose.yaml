# A server, a worker and PostgreSQL. docs/deployment.md says how to start them.
name: deepnode

x-deepnode: &deepnode
  build: .
  # Provider keys and any other variables come from here, so every process has the same ones.
  env_file:
    - path: .env
      required: false
  environment:
    DEEPNODE_TOKEN: ${DEEPNODE_TOKEN:?set it in .env, as docs/deployment.md shows}
    DEEPNODE_SECRET_KEY: ${DEEPNODE_SECRET_KEY:?set it in .env, as docs/deployment.md shows}
    DEEPNODE_DATABASE_URL: postgresql://deepnode@postgres/deepnode
    # Outside the URL, the password needs no escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env, as docs/deployment.md shows}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *deepnode
    command: [serve, --host, 0.0.0.0, --no-browser, --no-worker]
    ports:
      - 127.0.0.1:8765:8765

  worker:
    <<: *deepnode
    command: [worker]
    # A little longer than the 300 s that a worker gives its runs to finish.
    stop_grace_period: 310s
    # The image's check asks a server, and a worker has no port.
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: deepnode
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the temporary server that first sets the database up answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, deepnode]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

volumes:
  data:
  postgres:
