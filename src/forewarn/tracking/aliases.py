"""Moving aliases, with a history and a reason that survive a kill and a person's edits in the UI.

MLflow has no transactions. So one write first notes every move that is meant, and a note counts
from the moment that its alias has moved. Whatever was left undone, the next command can finish.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from mlflow import MlflowClient

from forewarn.tracking.runs import every_page

MEANT = "forewarn.moving"  # the registered model's tag that notes the moves
REASON = "promoted."  # with an alias's name, its holder's tag
FORMER_REASON = "formerly."
BY_HAND = "set by hand, outside `forewarn promote`"
LONGEST_HISTORY = 200


@dataclass(frozen=True)
class Move:
    version: int
    why: str
    rolls_back: bool = False


@dataclass(frozen=True)
class Aliases:
    """A registered model's aliases, as they truly stand."""

    holders: dict[str, int]
    recorded: dict[str, list[int]]  # the histories that were last written
    unfinished: dict[str, bool]  # those that a killed command moved, and whether it rolled back

    def history(self, alias: str) -> list[int]:
        """Oldest first, ending with today's holder, if any."""
        recorded, holder = self.recorded.get(alias, []), self.holders.get(alias)
        if holder is None or recorded[-1:] == [holder]:
            return recorded
        if self.unfinished.get(alias) and holder in recorded:
            return recorded[: len(recorded) - recorded[::-1].index(holder)]
        return [*recorded, holder]

    def set_by_hand(self, alias: str) -> bool:
        """Whether a person has moved it since the last command that did."""
        return alias not in self.unfinished and self.history(alias) != self.recorded.get(alias, [])

    def reason(self, alias: str, holders_tags: Mapping[str, str]) -> str:
        return BY_HAND if self.set_by_hand(alias) else holders_tags.get(REASON + alias, "")


def read_aliases(client: MlflowClient, dataset: str) -> Aliases:
    model = client.get_registered_model(dataset)
    holders = {alias: int(model.aliases[alias]) for alias in sorted(model.aliases)}
    recorded = {
        name.removeprefix("history."): json.loads(text)
        for name, text in model.tags.items()
        if name.startswith("history.")
    }
    meant = json.loads(model.tags.get(MEANT, "{}"))
    made = {
        alias: back for alias, (version, back) in meant.items() if holders.get(alias) == version
    }
    return Aliases(holders, recorded, made)


def move_aliases(client: MlflowClient, dataset: str, moves: Mapping[str, Move]) -> None:
    """Make these moves, and bring every alias's history and reason up to date."""
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    before = _record(client, dataset, now)  # first, since the new note replaces any earlier one
    meant = {alias: (before.holders[alias], back) for alias, back in before.unfinished.items()}
    meant |= {alias: (move.version, move.rolls_back) for alias, move in moves.items()}
    if moves:
        client.set_registered_model_tag(dataset, MEANT, json.dumps(meant))
    for alias, move in moves.items():
        version = str(move.version)
        client.set_model_version_tag(dataset, version, REASON + alias, f"{now}: {move.why}")
        client.set_registered_model_alias(dataset, alias, version)
    _retire_reasons(client, dataset, _record(client, dataset, now), before)
    if MEANT in client.get_registered_model(dataset).tags:
        client.delete_registered_model_tag(dataset, MEANT)


def _record(client: MlflowClient, dataset: str, now: str) -> Aliases:
    """Write the histories that are out of date, and a reason for each alias set by hand."""
    aliases = read_aliases(client, dataset)
    for alias, holder in aliases.holders.items():
        if aliases.set_by_hand(alias):
            why = f"{BY_HAND}; noticed on {now}"
            client.set_model_version_tag(dataset, str(holder), REASON + alias, why)
        if (history := aliases.history(alias)) != aliases.recorded.get(alias):
            text = json.dumps(history[-LONGEST_HISTORY:])
            client.set_registered_model_tag(dataset, f"history.{alias}", text)
    return aliases


def _retire_reasons(client: MlflowClient, dataset: str, now: Aliases, before: Aliases) -> None:
    """A version that never got the alias, since the command was killed, just loses its reason."""
    for version in every_page(client.search_model_versions, f"name = '{dataset}'"):
        number = int(version.version)
        for name, why in version.tags.items():
            alias = name.removeprefix(REASON)
            if name.startswith(REASON) and now.holders.get(alias) != number:
                if number in (*before.recorded.get(alias, []), before.holders.get(alias)):
                    client.set_model_version_tag(dataset, str(number), FORMER_REASON + alias, why)
                client.delete_model_version_tag(dataset, str(number), name)
