"""From a model's settings to its class, wherever that lives, and to its checked parameters."""

import inspect
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from pydantic import ValidationError

from forewarn.errors import ForewarnError, listed
from forewarn.models.model import Model
from forewarn.settings.checking import UNKNOWN, wrong_value
from forewarn.settings.config import ModelSettings


@dataclass(frozen=True)
class Family:
    """A model's class, with the values that its settings give."""

    name: str
    kind: type[Model]
    given: Mapping[str, Any]

    def build(self, values: Mapping[str, Any], tick: float) -> Model:
        """With `values` in place of the given ones."""
        try:
            return self.kind.model_validate({**self.given, **values}, context={"tick": tick})
        except ValidationError as error:
            if (first := error.errors()[0])["type"] in UNKNOWN:
                raise self.no_such_key(str(first["loc"][0])) from error
            raise wrong_value(error, "model.") from error

    def no_such_key(self, key: str) -> ForewarnError:
        return ForewarnError(
            f"model.{key} is not a key for model={self.name}, whose keys are: "
            f"{listed(self.kind.model_fields, 20)}."
        )


def family_of(settings: ModelSettings) -> Family:
    target = imported(settings.target) if isinstance(settings.target, str) else settings.target
    given = dict(target) if isinstance(target, Model) else {}
    family = Family(settings.name, _model_class(target), given | settings.params)
    kind = family.kind
    if settings.features not in kind.feature_kinds:
        raise ForewarnError(
            f"model={settings.name} cannot use model.features={settings.features}. "
            f"Choose one of: {listed(kind.feature_kinds)}."
        )
    if kind.model_config["extra"] == "forbid":
        for key in settings.search.keys() - kind.model_fields.keys():
            raise family.no_such_key(key)
    if settings.backend == "auton":
        from forewarn.models import auton

        auton.require_support(kind, settings.name)
    return family


def imported(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ForewarnError(
            f"Cannot import the model {path}: {error}. Install its package, or mend `_target_` in "
            "its YAML file."
        ) from error


def _model_class(target: Any) -> type[Model]:
    if isinstance(target, ModuleType):
        own = [
            member
            for _, member in inspect.getmembers(target, inspect.isclass)
            if issubclass(member, Model) and member.__module__ == target.__name__
        ]
        target = own[0] if len(own) == 1 else target
    kind = target if isinstance(target, type) else type(target)
    if issubclass(kind, Model):
        return kind
    if hasattr(target, "get_params"):
        from forewarn.models.classifier import Classifier

        return type(kind.__name__, (Classifier,), {"estimator": target, "__module__": __name__})
    if (torch := sys.modules.get("torch")) and target is kind and issubclass(kind, torch.nn.Module):
        from forewarn.models.torch_module import TorchModule

        return type(kind.__name__, (TorchModule,), {"module": target, "__module__": __name__})
    raise ForewarnError(
        f"{target!r:.80} is not a model. Give a subclass of forewarn.models.Model, a scikit-learn "
        "classifier, or the class of a torch module."
    )
