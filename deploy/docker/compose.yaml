# One relay on SQLite:
#   RELAY_URL=https://rooms.example.com:7475 docker compose up -d
name: tailroom

services:
  relay:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    # A container's own addresses are of no use in an invite.
    command: ["relay", "--advertise", "${RELAY_URL:?set it to https://HOST:7475, as guests reach this machine}"]
    ports: ["7475:7475"]
    volumes: ["data:/data"]
    restart: unless-stopped
    read_only: true
    tmpfs: ["/tmp"]
    cap_drop: ["ALL"]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 65536

volumes:
  data:
