"""Opening the tracking store: a server, or `mlflow.db` and `mlruns/` in the workspace."""

import logging
from pathlib import Path
from urllib.parse import urlsplit

import requests
import sqlalchemy
from mlflow import MlflowClient

from forewarn.errors import ForewarnError
from forewarn.tracking.database import REVISION, create_database, is_outdated, make_ready
from forewarn.workspace import DATABASE, chosen_uri, uses_sqlite

# MLflow logs a database's error with its traceback and then raises it. Once is enough.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)


def open_store(create: bool = False) -> MlflowClient:
    uri = _embedded(create) if uses_sqlite() else chosen_uri()
    if uri.startswith(("http://", "https://")):
        _require_answer(uri)
    elif uri.startswith(("postgresql", "mysql", "mssql")):
        _require_database(uri)
    return MlflowClient(uri, uri)


def store_exists() -> bool:
    return not uses_sqlite() or Path(str(_sqlite_url().database)).exists()


def public_uri(uri: str) -> str:
    """Without a password that it may hold."""
    parts = urlsplit(uri)
    return uri.replace(parts.netloc, parts.netloc.rpartition("@")[2], 1)


def _sqlite_url() -> sqlalchemy.URL:
    """With the file's real path, by whichever name the user reached it."""
    uri = chosen_uri() or f"sqlite:///{DATABASE}"
    url, as_typed = sqlalchemy.make_url(uri), Path(uri.partition(":///")[2])
    if as_typed.is_file() or (as_typed.name == DATABASE and as_typed.parent.is_dir()):
        url = url.set(database=str(as_typed), query={})  # its % and ? are then no part of a URI
    return url.set(database=str(Path(url.database or DATABASE).resolve()))


def _embedded(create: bool) -> str:
    url = _sqlite_url()
    database = Path(str(url.database))
    if not database.exists():
        if not create:
            raise ForewarnError(
                f"There are no runs in {database.parent}. Train first, change to the workspace's "
                "folder, or set MLFLOW_TRACKING_URI."
            )
        create_database(database)
    make_ready(database)
    return url.render_as_string()


def _require_answer(uri: str) -> None:
    try:
        requests.get(f"{uri.rstrip('/')}/health", timeout=5)
    except requests.exceptions.SSLError:
        pass  # it answers, and MLflow has its own settings for certificates
    except requests.RequestException as error:
        raise ForewarnError(
            f"The MLflow server at {public_uri(uri)} does not answer. Start it, or correct "
            "MLFLOW_TRACKING_URI. Finished trials are kept."
        ) from error


def _require_database(uri: str) -> None:
    """MLflow would retry for minutes, and migrate old tables while others use them."""
    try:
        with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect() as connection:
            is_new = not sqlalchemy.inspect(connection).has_table("alembic_version")
            revision = None if is_new else connection.scalar(sqlalchemy.text(REVISION))
    except sqlalchemy.exc.OperationalError as error:
        raise ForewarnError(
            f"The database at {public_uri(uri)} does not let us in: {error.orig} Start it, or "
            "correct MLFLOW_TRACKING_URI. Finished trials are kept."
        ) from error
    if revision and is_outdated(revision, f"The database at {public_uri(uri)}"):
        raise ForewarnError(
            f"The database at {public_uri(uri)} is from an older MLflow. Stop its users, back it "
            'up, and run: mlflow db upgrade "$MLFLOW_TRACKING_URI"'
        )
