"""Opening the tracking store: a server, or `mlflow.db` and `mlruns/` in the workspace."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import requests
import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from forewarn.errors import ForewarnError
from forewarn.workspace import DATABASE, own_folder, server_uri, whole_or_nothing

# MLflow keeps absolute paths in these.
LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["storage_location", "source"],
}

# MLflow logs a database's error with its traceback and then raises it. Once is enough.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)


def open_store(create: bool = False) -> MlflowClient:
    uri = server_uri() or _embedded(create)
    if uri.startswith(("http://", "https://")):
        _require_answer(uri)
    elif uri.startswith(("postgresql", "mysql", "mssql")):
        _require_database(uri)
    return MlflowClient(uri, uri)


def store_exists() -> bool:
    return bool(server_uri()) or Path(DATABASE).exists()


def public_uri(uri: str) -> str:
    """Without a password that it may hold."""
    parts = urlsplit(uri)
    return uri.replace(parts.netloc, parts.netloc.rpartition("@")[2], 1)


def _embedded(create: bool) -> str:
    database = Path(DATABASE).absolute()
    if not database.exists():
        if not create:
            raise ForewarnError(
                f"There are no runs in {database.parent}. Train first, change to the workspace's "
                "folder, or set MLFLOW_TRACKING_URI."
            )
        with FileLock(own_folder() / "store.lock"):
            if not database.exists():
                _create(database)
    _follow_move(database)
    return _sqlite_uri(database)


def _create(database: Path) -> None:
    """Under another name, because a kill during MLflow's migrations leaves a broken file."""
    for leftover in database.parent.glob(f".*-{DATABASE}*"):
        leftover.unlink()
    with whole_or_nothing(database) as partial:
        SqlAlchemyStore(_sqlite_uri(partial), str(database.with_name("mlruns"))).engine.dispose()


def _follow_move(database: Path) -> None:
    """If the workspace was moved or copied, point its artifacts' paths at this one."""
    here = f"{database.with_name('mlruns')}/"
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        before = connection.execute(query).fetchone()[0].removesuffix("0")
        if before == here or not (before.startswith("/") and before.endswith("/mlruns/")):
            return
        for table, columns in LOCATIONS.items():
            for column in columns:
                connection.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1) "
                    f"WHERE substr({column}, 1, length(:before)) = :before",
                    {"here": here, "before": before},
                )


def _sqlite_uri(database: Path) -> str:
    return f"sqlite:///{database}"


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
    """MLflow would retry for minutes."""
    try:
        sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
    except sqlalchemy.exc.OperationalError as error:
        raise ForewarnError(
            f"The database at {public_uri(uri)} does not let us in: {error.orig} Start it, or "
            "correct MLFLOW_TRACKING_URI. Finished trials are kept."
        ) from error
