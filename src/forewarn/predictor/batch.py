"""Predicting whole files."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from forewarn.arrays import Bools, Floats, Ints
from forewarn.durations import parse_duration
from forewarn.episodes import Episodes, ids_as_given
from forewarn.errors import ForewarnError, listed
from forewarn.predictor.chain import Chain
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.faults import fault_names, fault_summary, trusted_rows
from forewarn.predictor.policy import ACTIONS, MITIGATE, RAMP_DOWN, Policy, latched
from forewarn.predictor.slices import read_slices
from forewarn.sources.layout import Layout
from forewarn.sources.source import Data, open_runs, open_shots
from forewarn.sources.stretches import longest_pause_at

STRANGE = 5  # deviations from the center of the training data

log = logging.getLogger(__name__)


def unlabelled_slices(
    clocking: Clocking, data: Data, layout: Layout | None, runs: "Data | None"
) -> Episodes:
    """What was left out is logged."""
    layout = layout or Layout()
    if clocking.reads_logs:
        source = open_runs(data, layout, runs, None, longest_pause_at(clocking.tick))
    else:
        source = open_shots(data, layout, clocking.columns, labelled=False)
    slices = read_slices(source, clocking)
    for note in source.notes:
        log.warning("%s", note)
    if len(unarmed := slices.ids[slices.lengths == 0]):
        why = f" Each is {clocking.never_armed}." * bool(clocking.averages)
        log.warning("Never armed, so not predicted: %s.%s", listed(unarmed), why)
    return slices


def predictions(chain: Chain, policy: Policy, slices: Episodes) -> pd.DataFrame:
    _name_strange_signals(chain, slices)
    state = chain.state(slices) if len(slices.time) else np.empty((0, 0))
    risk = chain.risk(slices, state) if len(state) else np.empty(0)
    alarm = latched(slices, policy.fires(risk))
    trusted = trusted_rows(slices, chain.clocking, policy)
    columns = _keys(slices) | {"risk": risk, "rmst": chain.rmst(state), "alarm": alarm}
    if chain.readout.scores_channels:
        first, shot = policy.first_alarms(slices, risk), slices.shot_of_row
        drivers = [
            " ".join(chain.readout.drivers(state[row])) if row < len(risk) else "" for row in first
        ]
        columns["drivers"] = np.where(alarm, np.array(drivers, dtype=object)[shot], "")
    action = np.array(ACTIONS, dtype=object)[actions(chain, policy, slices, state, alarm, trusted)]
    health = {"faults": fault_names(slices, chain.clocking), "trusted": trusted, "action": action}
    return pd.DataFrame(columns | health)


def actions(
    chain: Chain, policy: Policy, slices: Episodes, state: Floats, alarm: Bools, trusted: Bools
) -> Ints:
    """Each row's place in ACTIONS."""
    if not (policy.plan and len(state)):
        return MITIGATE * alarm
    wanted = policy.plan.wanted(chain.survival(state, policy.plan.times).T)
    wanted = np.maximum(wanted, ACTIONS.index(policy.plan.untrusted) * ~trusted)
    return latched(slices, wanted >= RAMP_DOWN).astype(int) + latched(slices, wanted >= MITIGATE)


def log_faults(slices: Episodes, clocking: Clocking, policy: Policy) -> None:
    if lines := fault_summary(slices, clocking, policy):
        log.warning("Broken signals:\n  %s", "\n  ".join(lines))


def survival_curves(chain: Chain, slices: Episodes, times: Sequence[float | str]) -> pd.DataFrame:
    if not (seconds := [parse_duration(time) for time in times]):
        raise ForewarnError("Give at least one time, as in times=[0.01, 0.05].")
    _name_strange_signals(chain, slices)
    curves: Floats = np.empty((0, len(seconds)))
    if len(slices.time):
        curves = chain.survival(chain.state(slices), np.array(seconds))
    return pd.DataFrame(dict([*_keys(slices).items(), *zip(times, curves.T, strict=True)]))


def _name_strange_signals(chain: Chain, slices: Episodes) -> None:
    if chain.clocking.health:  # which has flagged them, and by better limits
        return
    scaling, some = chain.scaling, slices.values[:: len(slices.time) // 5000 + 1]
    far = np.abs(some - scaling.center) > STRANGE * scaling.scale
    scaled = (scaling.center != 0) | (scaling.scale != 1)  # some models take signals as they are
    if (strange := scaled & (2 * far.sum(axis=0) > (~np.isnan(some)).sum(axis=0))).any():
        log.warning(
            "Far outside their training range in most rows: %s. Give raw values, in the units of "
            "the training data. Until then the risk means nothing.",
            listed(np.array(slices.signals)[strange]),
        )


def _keys(slices: Episodes) -> dict[str, np.ndarray]:
    return {"shot": ids_as_given(slices.ids)[slices.shot_of_row], "time": slices.time}
