"""The page that someone signs before the C goes into a control system."""

import hashlib
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from forewarn.durations import duration_text
from forewarn.predictor.c.network import Network
from forewarn.predictor.predictor import Predictor
from forewarn.tables import Row, text_table
from forewarn.workspace import fingerprint

Block = str | Sequence[Row]  # a paragraph or a table
TYPES = {"double": "f8", "float": "f4", "int": "i4", "int32_t": "i4", "unsigned char": "u1"}
DECLARATION = rf"(?m)^ *(static const )?({'|'.join(TYPES)}|tree_node) \w+((?:\[\d+\])*)(?:;| = {{)"
SIMULATED = (
    "THE TRAINING DATA WAS SIMULATED. The rates below say nothing about a real machine, and this "
    "model must not protect one."
)


def sheet(predictor: Predictor, network: Network, header: str, source: str) -> str:
    about = predictor.about
    # Their ids, with three summaries of each. Data that came as a frame has no other hash.
    shots = about.get("reference", {}).get("fitted_on")
    origin = {
        "Model": about.get("model"),
        "Dataset": about.get("dataset"),
        "Data file's MD5": about.get("data_md5"),
        "Training shots' hash": shots and fingerprint(shots),
        "Network's SHA-256": hashlib.sha256(predictor.network.model).hexdigest(),
        "MLflow run": about.get("run_id"),
        "Trained by Forewarn": about.get("forewarn"),
    }
    parts: dict[str, Iterable[Block]] = {
        "Sheet for sign-off": [
            *[SIMULATED] * bool(about.get("simulated")),
            [{"What": name, "It is": _shown(it or "not recorded")} for name, it in origin.items()],
        ],
        "Signals": _signals(predictor),
        "Alarm and action": _alarm(predictor),
        "Rates on test shots": _rates(about.get("operating_point", {})),
        "Memory and work": _needs(predictor, network, header, source),
        "Sign-off": [
            "The signals arrive in this order and in these units:  [ ]",
            "The self-test passes with the control system's compiler, flags and processor:  [ ]",
            "The longest step, timed on that processor, meets the deadline:  [ ]",
            f"Name and date:  {'_' * 40}",
        ],
    }
    blocks = []
    for title, items in parts.items():
        blocks.append(f"{title}\n{'=' * len(title)}")
        blocks += [_paragraph(it) if isinstance(it, str) else text_table(it) for it in items]
    return "\n\n".join(blocks) + "\n"


def _signals(predictor: Predictor) -> Iterator[Block]:
    chain, clocking = predictor.chain, predictor.chain.clocking
    units, gate = predictor.about.get("units", {}), clocking.gate
    rows: list[dict[str, Any]] = [
        {"Place": place, "Signal": _shown(name), "Unit": _shown(units.get(name, "?"))}
        for place, name in enumerate(clocking.columns)
    ]
    if not clocking.sums:
        for row, center in zip(rows, chain.scaling.center, strict=False):
            row["Usual value"] = f"{center:.3g}"
    if health := clocking.health:
        for row, lowest, highest in zip(rows, health.lowest, health.highest, strict=False):
            row["Plausible"] = f"{lowest:.3g} to {highest:.3g}"
    for row, name in zip(rows, clocking.columns, strict=True):
        if gate and name == gate.column:
            row["Note"] = "tells flattop"
        elif name in predictor.policy.unused:
            row["Note"] = "the risk does not use it"
    yield rows
    yield (
        f"A tick is {duration_text(clocking.tick)}. Give raw values in the units of the training "
        "data. A question mark stands where none was recorded, as for a pure number."
    )
    if gate:
        yield _shown(f"It is {gate.never_armed.removeprefix('never ')}.")
    if not health:
        yield "This predictor notices a missing signal, but not a stuck or implausible one."


def _alarm(predictor: Predictor) -> Iterator[str]:
    chain, policy = predictor.chain, predictor.policy
    held = f" for {duration_text(chain.hold)}" if chain.hold else ""
    rule = predictor.about.get("operating_point", {}).get("rule", "not recorded")
    yield (
        f"The alarm fires when the risk is above {policy.threshold!r}{held}. "
        f"How that threshold was set: {_shown(rule)}."
    )
    if plan := policy.plan:
        for action, it in (("ramp down", plan.ramp_down), ("mitigate", plan.mitigate)):
            yield (
                f"The action is to {action} when the chance of a disruption between {it.start:g} "
                f"and {it.end:g} s from now is above {it.threshold!r}."
            )
        yield f"While armed and not trusted, the action is at least: {plan.untrusted}."
    else:
        yield "The action is to mitigate where the alarm is on. Lost trust causes no action."
    yield (
        f"Broken signals that it can do without at once: {policy.allowed(chain.clocking)}. With "
        "more, or with a bad timestamp or a broken flattop signal, the risk is not trusted."
    )


def _rates(point: dict[str, Any]) -> Iterator[Block]:
    if "fpr" not in point:
        yield "No rate has been measured at this threshold."
        return
    caught = {f"Caught {time} ahead": rate for time, rate in point["tpr"].items()}
    yield [
        {
            "The alarm": _shown(name),
            "Shots": f"{rate['count']:,} of {rate['shots']:,}",
            "Rate": f"{rate['value']:.1%}",
            "95% bounds": f"{rate['low']:.1%} to {rate['high']:.1%}",
        }
        for name, rate in ({"False alarms": point["fpr"]} | caught).items()
    ]
    if "verdict" in point:
        yield _shown(
            f"The requirement on catches alone, {point['requirement']}: {point['verdict']}."
        )
    if "actions" in point:
        yield "With two actions, each policy's expected cost a shot, and its test shots' outcomes:"
        yield point["actions"]["test"]


def _needs(predictor: Predictor, network: Network, header: str, source: str) -> Iterator[Block]:
    clocking = predictor.chain.clocking
    types = TYPES | {"tree_node": f"V{4 + network.place_bits // 4}"}
    output, state = (
        [(types[kind], _count(sizes)) for _, kind, sizes in re.findall(DECLARATION, struct)]
        for struct in re.sub(r"\w+_SIGNALS", str(len(clocking.columns)), header).split("struct {")[
            1:
        ]
    )
    arrays = {False: 0, True: 0}
    for constant, kind, sizes in re.findall(DECLARATION, source):
        arrays[bool(constant)] += np.dtype(types[kind]).itemsize * _count(sizes)
    memory = {
        "The state, which the caller owns": _struct([(_struct(output), 1), *state]).itemsize,
        "Constants, read only": arrays[True],
        "Arrays on the stack, at most": arrays[False],
        "Heap and global variables": 0,
    }
    yield [{"Memory": name, "Bytes": f"{size:,}"} for name, size in memory.items()]
    products = sum(it.weights.size for it in network.details("dense"))
    stand_ins = getattr(predictor.chain.features, "stand_ins", None)
    standing_in = (
        f" Each missing signal takes {stand_ins.weights[0].size:,} more multiplications."
        if stand_ins
        else ""
    )
    visits = sum(it.visits for it in network.details("trees"))
    yield (
        f"In one tick, the network takes at most {products:,} multiplications in dense layers and "
        f"{visits:,} comparisons in trees.{standing_in} A step completes one tick if samples "
        "come once a tick. After a pause it catches up, and the worst case is "
        f"{clocking.longest_pause + 1:,} ticks in one step."
    )


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


def _count(sizes: str) -> int:
    return math.prod(map(int, re.findall(r"\d+", sizes)))


def _struct(fields: list[tuple[Any, int]]) -> np.dtype[Any]:
    return np.dtype([("", kind, (count,)) for kind, count in fields], align=True)


def _shown(value: object) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in str(value))
