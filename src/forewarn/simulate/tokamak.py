"""Simulated tokamak shots, laid out like a real export."""

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from forewarn.arrays import Floats, Ints
from forewarn.errors import ForewarnError, listed
from forewarn.simulate.campaign import FEWEST_DISRUPTIVE, Campaign, plan_campaign
from forewarn.simulate.diagnostics import measure
from forewarn.simulate.machines import MACHINES, Machine
from forewarn.simulate.plasma import plasma_signals

FEWEST_SHOTS = 2 * FEWEST_DISRUPTIVE
BLOCK = 200  # shots simulated at a time, which bounds the working memory


def simulate_tokamak(machine: str, shots: int | None = None, seed: int = 0) -> pa.Table:
    """A campaign of "cmod" or "d3d" with `shots` usable shots, and a few more to be rejected."""
    if machine not in MACHINES:
        raise ForewarnError(
            f"There is no simulator of {machine!r}. Choose from {listed(MACHINES)}."
        )
    device = MACHINES[machine]
    kept = device.shots if shots is None else shots
    if kept < FEWEST_SHOTS:
        raise ForewarnError(
            f"{kept} shots are too few to simulate. Ask for {FEWEST_SHOTS} or more."
        )
    if seed < 0:
        raise ForewarnError(f"The seed is {seed}. Give one that is 0 or more.")

    rng = np.random.default_rng([seed, device.first_shot])
    campaign = plan_campaign(device, kept, rng)
    everyone = np.arange(len(campaign.disruption_time))
    blocks = np.split(everyone, everyone[BLOCK::BLOCK])
    progress = tqdm(blocks, f"Simulating {machine}", delay=1, leave=False, disable=None)
    return pa.concat_tables(_export(device, campaign, block, rng) for block in progress)


def _export(
    machine: Machine, campaign: Campaign, block: Ints, rng: np.random.Generator
) -> pa.Table:
    shot, time = _rows(machine, campaign, block)
    readings = measure(machine, plasma_signals(machine, campaign, shot, time, rng), shot, rng)
    names = {"mode": machine.mode_signal, "height": machine.height_signal}
    columns = {
        "time": time,
        "time_until_disrupt": campaign.disruption_time[shot] - time,
        "intentional_disruption": campaign.intentional[shot],
    } | {names.get(name, name): values for name, values in readings.items()}
    narrow = {name: values.astype(np.float32) for name, values in columns.items()}
    return pa.table({"shot": machine.first_shot + shot.astype(np.int64)} | narrow)


def _rows(machine: Machine, campaign: Campaign, block: Ints) -> tuple[Ints, Floats]:
    """Each row's shot and time: the base cadence throughout, and fast rows before a disruption."""
    disruption = campaign.disruption_time[block, None]
    last = np.fmin(disruption, campaign.flattop_end[block, None] + 0.85 * machine.ramp)
    base = np.arange(machine.first_row, last.max(), machine.cadence)
    fast_steps = np.arange(round(machine.fast_span / machine.fast_cadence) + 1)
    fast = disruption - machine.fast_cadence * fast_steps
    times = np.sort(np.hstack([np.tile(base, (len(block), 1)), fast]), axis=1)
    exported = times <= last
    return np.repeat(block, exported.sum(axis=1)), times[exported]
