"""An SQLite store: making it, checking it, and upgrading it for a newer MLflow."""

import logging
import shlex
import sqlite3
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path

import sqlalchemy
from alembic.script import ScriptDirectory
from filelock import FileLock
from mlflow.store import db_migrations
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from forewarn.errors import ForewarnError
from forewarn.tracking.locations import artifact_root, follow_move
from forewarn.workspace import OWN, draft_of, remove_drafts, whole_or_nothing

REVISION = "SELECT version_num FROM alembic_version"
# The file may be sound, where any other error means that it is not.
OUT_OF_REACH = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_FULL")

log = logging.getLogger(__name__)


def sqlite_uri(database: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(database)).render_as_string()


def create_database(database: Path) -> None:
    """Under another name, because a kill during MLflow's migrations leaves a broken file."""
    with _lock(database):
        if not database.exists():
            remove_drafts(database)
            with whole_or_nothing(database) as partial:
                SqlAlchemyStore(sqlite_uri(partial), artifact_root(database)).engine.dispose()


def make_ready(database: Path) -> None:
    """Check it, and bring its tables and its paths up to date."""
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
            if is_outdated(_revision(connection), str(database)):
                with _lock(database):
                    _upgrade(connection, database)
            follow_move(connection, database)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(OUT_OF_REACH):
            raise ForewarnError(
                f"Cannot use {database}: {error}. Check its permissions and its disk, and that no "
                "other program holds it."
            ) from error
        raise ForewarnError(
            f"{database} is damaged, or is no MLflow database ({error}). Restore it from a backup, "
            "or move it away and train again: finished trials are kept."
        ) from error


def is_outdated(revision: str, name: str) -> bool:
    """Whether tables of this revision need an upgrade. Raises if they are ahead of MLflow."""
    if revision not in _revisions():
        raise ForewarnError(
            f"{name} was written by a newer MLflow than this one, {version('mlflow')}. "
            "Upgrade it: pip install --upgrade mlflow"
        )
    return revision != _revisions()[0]


@cache
def _revisions() -> list[str]:
    """Those that this MLflow knows, newest first."""
    scripts = ScriptDirectory(str(Path(db_migrations.__file__).parent))
    return [script.revision for script in scripts.walk_revisions()]


def _revision(connection: sqlite3.Connection) -> str:
    if not (rows := connection.execute(REVISION).fetchall()):
        raise sqlite3.DatabaseError("its tables have no version")
    return str(rows[0][0])


def _upgrade(connection: sqlite3.Connection, database: Path) -> None:
    """MLflow would migrate in place, with no lock and no way back. This migrates a copy."""
    from mlflow.db import commands

    if not is_outdated(revision := _revision(connection), str(database)):
        return  # another process was first
    log.warning("Upgrading %s for MLflow %s.", database, version("mlflow"))
    remove_drafts(database)
    with draft_of(database) as draft, closing(sqlite3.connect(draft)) as copy:
        connection.backup(copy)
        try:
            commands.main(["upgrade", sqlite_uri(draft)], standalone_mode=False)
        except Exception as error:
            raise ForewarnError(
                f"{database} is from an older MLflow, and upgrading a copy of it failed: "
                f"{str(error).splitlines()[0]}. It is unchanged. Go back to that MLflow, or back "
                f"it up and try: mlflow db upgrade {shlex.quote(sqlite_uri(database))}"
            ) from error
        backup = database.parent / OWN / f"before-upgrade-{revision}-{database.name}"
        with whole_or_nothing(backup) as partial, closing(sqlite3.connect(partial)) as kept:
            connection.backup(kept)
        copy.backup(connection)  # one transaction, unlike the migration
    log.warning("An older MLflow cannot open it now. As it was, it is kept in %s.", backup)


def _lock(database: Path) -> FileLock:
    """Beside the database, so that it holds from whichever folder the store is opened."""
    return FileLock(database.parent / OWN / "store.lock")
