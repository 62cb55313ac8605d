"""The storage ring's channel names, such as S12A:Q3:CurrentAI."""

import re
from collections.abc import Iterable

from forewarn.sources.files import natural

CURRENT, TEMPERATURE, VOLTAGE = "CurrentAI", "MagTempAI", "OutVoltageAI"


def magnet_of(channel: str) -> str:
    return channel.rpartition(":")[0]


def half_sector_of(name: str) -> str:
    """Of a channel, a magnet or a half-sector."""
    return name.partition(":")[0]


def of_quantity(channels: Iterable[str], quantity: str) -> list[str]:
    return sorted((name for name in channels if name.endswith(f":{quantity}")), key=natural)


def sector_currents(channels: Iterable[str]) -> list[str]:
    """The magnets' currents, those of a half-sector together."""
    return [name for name in of_quantity(channels, CURRENT) if re.match(r"S\d+[AB]:", name)]


def supply_channels(channels: Iterable[str]) -> list[str]:
    """Currents, then temperatures, then voltages, of the magnets that log a current and more."""
    currents, *others = (of_quantity(channels, name) for name in (CURRENT, TEMPERATURE, VOLTAGE))
    responses = [name for names in others for name in names]
    magnets = set(map(magnet_of, currents)) & set(map(magnet_of, responses))
    return [name for name in currents + responses if magnet_of(name) in magnets]
