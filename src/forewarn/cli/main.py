"""The `forewarn` command's arguments. Nothing heavy is imported until they are known to be good."""

import argparse
import sys
from pathlib import Path

from forewarn.cli.failures import as_a_command
from forewarn.data.read.layout import CHOICES

PROTOCOLS = ("causal", "paper")
MODEL = "an MLflow URI such as models:/cmod@best-50ms, or an exported folder"
OVERRIDES = "settings as `forewarn train` takes them, such as dataset.path=shots.csv"


def main() -> None:
    if sys.argv[1:2] == ["train"]:
        from forewarn.cli import train

        del sys.argv[1]
        train.main()
        return
    parser = _parser()
    arguments, rest = parser.parse_known_args()
    # argparse gives up on a list of positional arguments once an option has come between them.
    if hasattr(arguments, "overrides") and not any(word.startswith("-") for word in rest):
        arguments.overrides += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    with as_a_command():
        from forewarn.cli import commands

        getattr(commands, arguments.command)(arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "forewarn", description="Train, compare and ship early-warning models for big machines."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")

    command("train", "tune, score and register models; see `forewarn train --help`")

    inspect = command("inspect", "show what training would make of a dataset")
    inspect.add_argument("overrides", nargs="*", help=OVERRIDES)
    inspect.add_argument("--json", action="store_true")
    inspect.add_argument("--plot", action="append", default=[], metavar="SHOT", help="repeatable")
    inspect.add_argument("--out", type=Path, default=Path("shots.png"), help="the plot's file")

    score = command("score", "score any table of shot, time, time_until_disrupt and risk")
    score.add_argument("file", type=Path)
    score.add_argument("--protocol", choices=PROTOCOLS, default="causal")
    score.add_argument("--json", action="store_true")
    _warning_times(score)
    _layout(score)

    board = command("leaderboard", "rank the registered versions on validation scores")
    board.add_argument("dataset", nargs="?", help="by default, every one")
    _comparison(board)
    form = board.add_mutually_exclusive_group()
    form.add_argument("--csv", action="store_true")
    form.add_argument("--json", action="store_true")

    promote = command("promote", "give each alias to the best version")
    promote.add_argument("dataset")
    _comparison(promote)
    promote.add_argument("--alias", action="append", default=[], help="only this one; repeatable")
    promote.add_argument("--dry-run", action="store_true", help="decide, but change nothing")
    by_hand = promote.add_mutually_exclusive_group()
    by_hand.add_argument("--version", type=int, help="give the alias to this version")
    by_hand.add_argument("--rollback", action="store_true", help="give it to its previous holder")

    predict = command("predict", "write risk, RMST and alarm for a raw file")
    predict.add_argument("model", help=MODEL)
    predict.add_argument("file", type=Path)
    predict.add_argument("--out", type=Path, required=True, help="a .csv or .parquet file")
    predict.add_argument("--runs", type=Path, help="a table of runs, for logs")
    predict.add_argument("--plots", type=Path, metavar="FOLDER", help="draw each shot there")
    _layout(predict)

    export = command("export", "write a predictor's folder, with a replay vector")
    export.add_argument("model", help=MODEL)
    export.add_argument("folder", type=Path)

    report = command("report", "write the study as one HTML file, with its figures and tables")
    report.add_argument("dataset", nargs="?", help="by default, every one")
    report.add_argument("--out", type=Path, required=True)

    simulate = command("simulate", "make a simulated dataset's files under data/")
    simulate.add_argument("dataset", choices=("cmod_sim", "d3d_sim", "aps_sim"))
    simulate.add_argument("overrides", nargs="*", help="such as dataset.shots=500 dataset.seed=1")

    ui = command("ui", "open MLflow's pages on the runs, for this user on this machine")
    ui.add_argument("--port", type=int, default=5000)
    return parser


def _warning_times(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--warning-time", action="append", default=[], metavar="TIME", help="one more, such as 20ms"
    )


def _comparison(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides", nargs="*", help="compare on other data than the newest run's: dataset.path=..."
    )
    parser.add_argument("--protocol", choices=PROTOCOLS)
    _warning_times(parser)


def _layout(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how to read the file")
    group.add_argument("--column", action="append", default=[], metavar="OURS=THEIRS")
    group.add_argument("--date-format", default="", metavar="CODES")
    for option, choices in CHOICES.items():
        group.add_argument(f"--{option.replace('_', '-')}", choices=choices, default=choices[0])
