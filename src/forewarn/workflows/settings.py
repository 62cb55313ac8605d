"""The edge where untyped settings, from Hydra or from a logged run, become a `Config`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from forewarn.config import Config, Model, check
from forewarn.errors import ForewarnError, listed


def typed_config(settings: Mapping[str, Any]) -> Config:
    """The model's own keys may stand beside the common ones, as they do in `conf/`."""
    common = {field.name for field in fields(Model)}
    own = {key: value for key, value in settings["model"].items() if key not in common}
    model = {"params": own} | {
        key: settings["model"][key] for key in common & set(settings["model"])
    }
    nested: Any = {**settings, "model": model}
    try:
        config = OmegaConf.to_object(OmegaConf.merge(Config, nested))
    except ConfigKeyError as error:
        known = [field.name for field in fields(error.object_type or Config)]
        raise ForewarnError(unknown_key(str(error.full_key), str(error.key), known)) from error
    except OmegaConfBaseException as error:
        raise ForewarnError(f"{error.full_key}: {str(error).splitlines()[0]}.") from error
    assert isinstance(config, Config)
    dataset = config.dataset
    dataset.path, dataset.runs = (
        it and str(Path(it).expanduser()) for it in (dataset.path, dataset.runs)
    )
    check(config)
    return config


def overridden(settings: dict[str, Any], overrides: Sequence[str]) -> Any:
    """A logged run's settings, with other data or another split."""
    if odd := [text for text in overrides if not re.match(r"\+?(dataset|split)\.[^=]+=", text)]:
        raise ForewarnError(
            f"Cannot use '{odd[0]}'. Only dataset.* and split.* keys choose the validation shots, "
            "as in dataset.path=new.csv."
        )
    try:
        changes = OmegaConf.from_dotlist([text.lstrip("+") for text in overrides])
        return OmegaConf.to_container(OmegaConf.merge(settings, changes))
    except (OmegaConfBaseException, YAMLError, TypeError) as error:
        raise ForewarnError(
            f"Cannot read {listed(overrides)}. Write key=value or key=[a,b]."
        ) from error


def unknown_key(key: str, part: str, known: list[str]) -> str:
    close = get_close_matches(part, known, n=1)
    remedy = "`forewarn train --help` lists them."
    if close:
        remedy = f"Did you mean {key.replace(part, close[0])}?"
    return f"There is no setting '{key}'. {remedy}"
