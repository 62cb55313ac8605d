"""Where an SQLite store's artifacts lie. MLflow keeps absolute paths, which a move outdates."""

import sqlite3
from pathlib import Path

from mlflow import MlflowClient
from mlflow.utils.file_utils import local_file_uri_to_path
from sqlalchemy import make_url

from forewarn.workspace import DATABASE, fingerprint

LOCAL = ("/", "file:")
LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["storage_location", "source"],
}


def artifact_root(database: Path) -> str:
    """`mlruns/` beside it. MLflow reads a plain path as a URI, so some paths must be real ones."""
    folder = database.with_name("mlruns")
    return folder.as_uri() if set(str(folder)) & set("%?#;") else str(folder)


def experiment_location(client: MlflowClient, name: str) -> str | None:
    """Beside the default experiment's. MLflow would choose the folder that we happen to be in."""
    if not client.tracking_uri.startswith("sqlite"):
        return None
    root = client.get_experiment("0").artifact_location.removesuffix("/0")
    if not root.startswith(LOCAL):  # as when `mlflow ui` made the database
        root = artifact_root(Path(str(make_url(client.tracking_uri).database)))
    return f"{root}/{fingerprint(name)}"


def follow_move(connection: sqlite3.Connection, database: Path) -> None:
    """If the workspace was moved or copied, point its artifacts' paths at this one."""
    here = f"{artifact_root(database)}/"
    query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
    before = (connection.execute(query).fetchone() or [here])[0].removesuffix("0")
    if before == here or not (before.startswith(LOCAL) and before.endswith("/mlruns/")):
        return
    tables = list(LOCATIONS)
    if database.parent != Path.cwd() and _left_behind(connection, before, here):
        # Its runs keep their artifacts. But new ones must not go into another store's workspace.
        is_taken = Path(local_file_uri_to_path(before)).with_name(DATABASE).exists()
        tables = ["experiments"] if is_taken else []
    for table in tables:
        for column in LOCATIONS[table]:
            connection.execute(
                f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1) "
                f"WHERE substr({column}, 1, length(:before)) = :before",
                {"here": here, "before": before},
            )


def _left_behind(connection: sqlite3.Connection, before: str, here: str) -> bool:
    uris = [uri for (uri,) in connection.execute("SELECT artifact_uri FROM runs")]
    folders = [uri.removeprefix(before) for uri in uris if uri.startswith(before)]

    def holds_any(root: str) -> bool:
        return any(Path(local_file_uri_to_path(root + folder)).exists() for folder in folders)

    return holds_any(before) and not holds_any(here)
