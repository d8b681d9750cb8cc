# docker compose up --wait && docker compose exec redis redis-cli ping
services:
  redis:
    build: .
    image: ruddle
    # Redis's own flags work, and so does the environment.
    command: redis-server --appendonly yes
    environment:
      RUDDLE_MAXMEMORY: 256mb
    ports:
      # There is no password, so only this machine may connect.
      - 127.0.0.1:6379:6379
    volumes:
      - data:/data

volumes:
  data:
