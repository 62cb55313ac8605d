#!/bin/sh
# The shared MLflow server. Its arguments go to `mlflow server`.
# The PG* variables name the database, which keeps its password out of addresses and `ps`.
set -eu
: "${MLFLOW_AUTH_ADMIN_PASSWORD:?}" "${MLFLOW_FLASK_SERVER_SECRET_KEY:?}" "${MLFLOW_ARTIFACTS_DESTINATION:?}"

MLFLOW_AUTH_CONFIG_PATH="$(dirname "$0")/auth.ini"
export MLFLOW_AUTH_CONFIG_PATH
export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI= MLFLOW_DISABLE_AGENT_HINT=1
export MLFLOW_ENABLE_AI_GATEWAY=false MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
# The Assistant has no off switch. This keeps its shell commands off the server's host.
export MLFLOW_ENABLE_ASSISTANT_SANDBOX=true

exec mlflow server --app-name basic-auth --serve-artifacts \
    --backend-store-uri postgresql+psycopg2:// "$@"
