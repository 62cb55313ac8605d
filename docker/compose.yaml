# PostgreSQL and an MLflow server that asks for a password. docs/cluster.md shows how to start it.
name: forewarn

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: &database-password ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the first start runs a temporary server on the Unix socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mlflow]
      interval: 5s
      retries: 12

  mlflow:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: server
    restart: unless-stopped
    command: [--host, 0.0.0.0, --port, "5000", --workers, "2"]
    depends_on:
      database:
        condition: service_healthy
    environment:
      PGHOST: database
      PGUSER: mlflow
      PGPASSWORD: *database-password
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_AUTH_ADMIN_PASSWORD:?set it in docker/.env}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_FLASK_SERVER_SECRET_KEY:?set it in docker/.env}
      MLFLOW_SERVER_ALLOWED_HOSTS: ${MLFLOW_SERVER_ALLOWED_HOSTS:-localhost:*,127.0.0.1:*}
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: ${MLFLOW_SERVER_CORS_ALLOWED_ORIGINS:-}
    ports:
      - 127.0.0.1:${MLFLOW_PORT:-5000}:5000
    volumes:
      - artifacts:/artifacts

volumes:
  database:
  artifacts:
