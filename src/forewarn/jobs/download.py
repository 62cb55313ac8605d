"""Finding a public dataset's archive: the user's own copy, or else a download."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from filelock import FileLock

from forewarn.errors import ForewarnError, listed
from forewarn.settings.dataset import Archive
from forewarn.sources.files import require


def find_copy(archive: Archive, given: str | None) -> Path:
    """The zip, with its hash checked, or a table that was unpacked from it."""
    if given is None:
        places = (archive.table, f"{Path(archive.name).stem}/{archive.table}", archive.name)
        found = next((it for name in places if (it := Path("data", name)).is_file()), None)
        if found is None:
            return _download(archive)
    else:
        require(found := Path(given).expanduser())
    if found.is_dir():
        inside = [*sorted(found.rglob(archive.table)), *sorted(found.rglob(archive.name))]
        if not inside:
            raise ForewarnError(
                f"{found} holds neither {archive.table} nor {archive.name}. "
                "Set dataset.path to one of those files, or leave it out to download them."
            )
        found = inside[0]
    if _is_zip(found):
        with found.open("rb") as stream:
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
        if sha256 != archive.sha256.lower():
            raise ForewarnError(
                f"{found} is not the published {archive.name}: its SHA-256 is {sha256}, not "
                f"{archive.sha256}. Download it again. If it is a zip of other files, unpack it "
                f"and set dataset.path to {archive.name} or {archive.table}."
            )
    return found


@contextmanager
def table_in(copy: Path, archive: Archive) -> Iterator[Path]:
    """This machine's table, which is unpacked only for as long as the block lasts."""
    if not _is_zip(copy):
        yield copy
        return
    with zipfile.ZipFile(copy) as packed, tempfile.TemporaryDirectory() as folder:
        members = {PurePosixPath(name).name: name for name in packed.namelist()}
        if archive.table not in members:
            raise ForewarnError(
                f"{copy} has no {archive.table}. "
                f"Set dataset.archive.table to one of: {listed(members)}."
            )
        path = Path(folder, archive.table)
        with packed.open(members[archive.table]) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield path


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _download(archive: Archive) -> Path:
    import pooch
    import requests

    folder = Path(archive.cache or pooch.os_cache("forewarn")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    remedy = (
        f"Download {archive.name} from {archive.url} on another machine, "
        "and put it in data/ or set dataset.path to it."
    )
    try:
        with FileLock(folder / f"{archive.name}.lock"):  # the jobs of a sweep download it once
            known = f"sha256:{archive.sha256}"
            return Path(pooch.retrieve(archive.url, known, archive.name, folder, progressbar=True))
    except requests.HTTPError as error:
        raise ForewarnError(f"The archive refused the download: {error}. {remedy}") from error
    except requests.RequestException as error:
        raise ForewarnError(
            f"Cannot download the data: there is no network, or the archive is down. {remedy}"
        ) from error
    except ValueError as error:  # pooch's, for a wrong hash or an address that leads to no file
        raise ForewarnError(f"The download failed: {error} {remedy}") from error
