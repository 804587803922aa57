# `docker compose up` works with an empty environment. The server then makes an admin key:
#   docker compose exec trackstop cat /data/admin.key
services:
  trackstop:
    build: .
    ports:
      # Docker before version 28 lets the local network reach this too, so a key is always needed.
      - "127.0.0.1:${TRACKSTOP_PORT:-8000}:8000"
    environment:
      TRACKSTOP_DATABASE: postgresql://trackstop@/trackstop?host=/var/run/postgresql
      # The file is used only while the next two are empty.
      TRACKSTOP_ADMIN_KEY_FILE: /data/admin.key
      TRACKSTOP_API_KEYS: ${TRACKSTOP_API_KEYS:-}
      TRACKSTOP_NO_AUTH: ${TRACKSTOP_NO_AUTH:-}
      TRACKSTOP_WORKERS: ${TRACKSTOP_WORKERS:-}
      TRACKSTOP_ALLOWED_HOSTS: ${TRACKSTOP_ALLOWED_HOSTS:-}
      TRACKSTOP_CORS_ORIGINS: ${TRACKSTOP_CORS_ORIGINS:-}
      TRACKSTOP_WEBHOOK_HOSTS: ${TRACKSTOP_WEBHOOK_HOSTS:-}
      TRACKSTOP_ROOT_PATH: ${TRACKSTOP_ROOT_PATH:-}
      TRACKSTOP_LOG_LEVEL: ${TRACKSTOP_LOG_LEVEL:-}
      TRACKSTOP_EVENT_DAYS: ${TRACKSTOP_EVENT_DAYS:-}
      TRACKSTOP_SITE_RATE: ${TRACKSTOP_SITE_RATE:-}
      TRACKSTOP_TRUSTED_PROXIES: ${TRACKSTOP_TRUSTED_PROXIES:-}
      TRACKSTOP_QUEUE_SIZE: ${TRACKSTOP_QUEUE_SIZE:-}
    volumes:
      - data:/data
      - socket:/var/run/postgresql
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    # The server gives requests in progress 20 seconds, and then commits the writes that wait.
    stop_grace_period: 45s

  database:
    image: postgres:17
    # It can be reached only through its socket, in a volume that it shares with the server.
    network_mode: none
    environment:
      POSTGRES_USER: trackstop
      # The image insists on a password. It opens nothing, because logins over a network are
      # rejected, and the socket asks for none.
      POSTGRES_PASSWORD: unused
      POSTGRES_HOST_AUTH_METHOD: reject
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Over TCP, because the image's first-run server listens only on a socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "trackstop"]
      interval: 2s
      timeout: 3s
      retries: 30
    restart: unless-stopped
    stop_grace_period: 45s

volumes:
  data:
  database:
  socket:
