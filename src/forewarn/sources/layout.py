"""What a user can tell the readers about a file."""

import shlex
from dataclasses import dataclass, field
from numbers import Real

from forewarn.errors import ForewarnError, listed

UNITS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}
CHOICES = {
    "time_unit": tuple(UNITS_PER_SECOND),
    "decimal": ("auto", "point", "comma"),
    "encoding": ("utf-8", "utf-16", "latin-1"),
    "slow_times": ("refuse", "accept"),
}


@dataclass
class Layout:
    columns: dict[str, str] = field(default_factory=dict)  # our name -> the file's name
    time_unit: str = "s"  # of time and time_until_disrupt, and of epoch times
    decimal: str = "auto"  # the decimal mark, for files whose "1,234" could be either
    encoding: str = "utf-8"  # of text tables
    date_format: str = ""  # strptime codes, for dates that do not start with the year
    slow_times: str = "refuse"  # shots so slow that their seconds look like milliseconds
    missing_values: list[float] = field(default_factory=list)  # codes for no value, such as -9999
    group: str = ""  # the column with each shot's or run's group; by default its machine
    disruptions: str = ""  # the path of a table of shot and t_disrupt, which gives the labels

    def __post_init__(self) -> None:
        for option, choices in CHOICES.items():
            if (value := getattr(self, option)) not in choices:
                raise ForewarnError(f"{option} is {value!r}. Choose one of: {listed(choices)}.")
        codes = self.missing_values
        try:
            self.missing_values = [*map(float, [codes] if isinstance(codes, Real | str) else codes)]
        except (TypeError, ValueError) as error:
            raise ForewarnError(
                f"missing_values is {self.missing_values!r}. Give numbers, as in [-9999]."
            ) from error


def plain(name: object) -> str:
    """A column's name as it is compared."""
    return str(name).strip().lower()


def setting(option: str, value: str, quoted: bool = False) -> str:
    """An option as it is typed for training, and for the other commands."""
    override = f"\"dataset.{option}='{value}'\"" if quoted else f"dataset.{option}={value}"
    return f"{override} (or --{option.replace('_', '-')} {shlex.quote(value)})"


def column_setting(ours: str, theirs: str = "NAME") -> str:
    theirs = shlex.quote(theirs)
    return f"+dataset.columns.{ours}={theirs} (or --column {ours}={theirs})"
