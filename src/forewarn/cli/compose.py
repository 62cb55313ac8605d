"""Hydra's side of the command line: overrides in, a typed `Config` or a clear message out."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from forewarn.config import Config
from forewarn.errors import ForewarnError, listed
from forewarn.workflows.settings import typed_config, unknown_key

PACKAGE = Path(__file__).parents[1]
# A checkout's own folder comes first, so that edits to it count at once.
CHECKOUT = PACKAGE.parents[1] / "conf"
CONF = CHECKOUT if PACKAGE.parent.name == "src" and CHECKOUT.is_dir() else PACKAGE / "conf"


def compose(overrides: Sequence[str]) -> Config:
    overrides = [quote_path(override) for override in overrides]
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        try:
            return to_config(hydra.compose("train", overrides), overrides)
        except (HydraException, OmegaConfBaseException) as error:
            raise explain(error) from error


def to_config(composed: DictConfig, overrides: Sequence[str]) -> Config:
    try:
        settings: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise explain(error) from error
    # A value that the user sets is not searched.
    pinned = {override.lstrip("+").partition("=")[0] for override in overrides}
    search = settings["model"]["search"]
    settings["model"]["search"] = {k: v for k, v in search.items() if f"model.{k}" not in pinned}
    return typed_config(settings)


def quote_path(override: str) -> str:
    """Hydra's grammar refuses many file names unless they are quoted. A comma still sweeps."""
    key, _, value = override.partition("=")
    if key not in ("dataset.path", "dataset.runs", "metrics_file") or re.match(
        r"""['"]|null$|\$\{""", value
    ):
        return override
    paths = [value] if Path(value).exists() else value.split(",")
    escaped = (path.replace("'", "\\'").replace("${", "\\${") for path in paths)
    return key + "=" + ",".join(f"'{path}'" for path in escaped)


def explain(error: Exception) -> ForewarnError:
    text = str(error).strip()
    if isinstance(error, MissingMandatoryValue):
        return ForewarnError(f"{error.full_key} is not set. Add {error.full_key}=VALUE.")
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return ForewarnError(
            f"There is no {group}={option}. Choose one of: {listed(error.options, 12)}."
        )
    if isinstance(error, OverrideParseException):
        return ForewarnError(
            f"Cannot read '{error.override}'. Write key=value, and quote odd text."
        )
    if "Ambiguous value for argument" in text:
        return ForewarnError(f"{text.splitlines()[0]}. Add -m to sweep, or write a list as [a,b].")
    cause = error.__cause__
    if (found := re.match(r"Could not override '(.+)'\.", text)) and "columns." not in found[1]:
        parent = getattr(cause, "parent_node", None)
        known = [str(key) for key in parent] if parent is not None else []
        known += [folder.name for folder in CONF.iterdir()]
        return ForewarnError(unknown_key(found[1], str(getattr(cause, "key", found[1])), known))
    return ForewarnError(" ".join(text.split("\n\nConfig search path")[0].split()))


def refuse_shadowed(config_dir: Path) -> None:
    """Hydra would silently prefer our file to the user's of the same name."""
    names = (file.relative_to(config_dir) for file in config_dir.rglob("*.yaml"))
    if config_dir.resolve() != CONF.resolve() and (
        same := [n for n in names if (CONF / n).exists()]
    ):
        raise ForewarnError(
            f"{listed(same)} in {config_dir} would lose to Forewarn's own file of that name. "
            "Rename it, and choose it by the new name."
        )
