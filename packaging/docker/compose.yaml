# A playground: its passwords are public, and its one port is open to this machine alone.
name: tailrace-tutorial

services:
  mariadb:
    image: mariadb:10.11
    command:
      - --log-bin=binlog
      - --server-id=1
      - --binlog-format=ROW
      - --binlog-row-metadata=FULL
    environment:
      MARIADB_ALLOW_EMPTY_ROOT_PASSWORD: "1"
      MARIADB_ROOT_HOST: localhost
    volumes:
      - ./dogs.sql:/docker-entrypoint-initdb.d/dogs.sql:ro
    healthcheck:
      # Over TCP, which stays closed until dogs.sql has run.
      test: [CMD, mariadb, --host=127.0.0.1, --user=dogs, --password=dogs-reader, cdc_demo, -e, DO 0]
      interval: 2s
      retries: 60

  minio:
    image: minio/minio:RELEASE.2025-09-07T16-13-09Z
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: miniominio
      MINIO_ROOT_PASSWORD: miniominio13
      MC_HOST_demo: http://miniominio:miniominio13@127.0.0.1:9000
    healthcheck:
      test: [CMD, mc, ready, demo]
      interval: 2s
      retries: 60

  tailrace:
    build:
      context: ../..
      dockerfile: packaging/docker/Dockerfile
    environment:
      TAILRACE_SOURCE: mysql://dogs@mariadb:3306/cdc_demo
      MYSQL_PWD: dogs-reader
      TAILRACE_TOKEN: only-for-the-tutorial
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      mariadb: {condition: service_healthy}
      minio: {condition: service_healthy}
