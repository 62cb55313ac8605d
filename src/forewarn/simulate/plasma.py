"""A zero-dimensional plasma: the true value of each signal, before any diagnostic reads it."""

import numpy as np
from scipy.constants import mu_0
from scipy.special import expit

from forewarn.arrays import Floats, Ints
from forewarn.simulate.campaign import Campaign, Precursors, Route
from forewarn.simulate.machines import Machine
from forewarn.simulate.wander import wander

# A precursor's amplitude is its progress to this power, by route: an island grows steadily,
# while a vertical displacement runs away only at the end.
GROWTH_POWERS = np.array([1.2, 1.5, 1.5, 2.5, 1.0])


def plasma_signals(
    machine: Machine, campaign: Campaign, shot: Ints, time: Floats, rng: np.random.Generator
) -> dict[str, Floats]:
    """The programmed current and the 16 signals, at rows sorted by `shot`."""
    points = campaign.points
    start, end = campaign.flattop_start[shot], campaign.flattop_end[shot]
    ramp = np.clip(np.minimum(time / start, 1 - (time - end) / machine.ramp), 0, 1)
    ramp_rate = (time < start) / start - (time > end) / machine.ramp
    ip_prog = points.ip[shot] * ramp

    phase = (time - start) / (end - start)
    heating = points.heating[shot] * (
        expit((phase - points.heating_on[shot]) / 0.015)
        - expit((phase - points.heating_off[shot]) / 0.015)
    )
    fuel, impurity, confinement, profile, shaping, position, activity, control = _drifts(
        machine, shot, time, 8, rng
    )
    (island, crowding, radiation, slip, flake), shift = _amplitudes(campaign.precursors, shot, time)
    quench = np.exp(np.nan_to_num(time - campaign.disruption_time[shot], nan=-1e3) / machine.quench)

    # A cooling edge shrinks the current channel, which in the end drives a mode too.
    cooling = 0.6 * crowding**2 + radiation
    island = island + 0.25 * cooling**2
    loss = 0.3 * island + 0.35 * cooling + 0.1 * slip + 0.6 * flake
    resistance = points.resistivity[shot] * np.exp(1.5 * loss - 0.5 * heating + 0.08 * impurity)

    ip_drift = points.ip_offset[shot] + 0.006 * control
    ip = ip_prog * (1 + ip_drift - 0.025 * np.tanh(loss) + 0.06 * quench)
    greenwald_density = 1e14 * ip / (np.pi * machine.minor_radius**2)
    greenwald_fraction = points.greenwald_fraction[shot] * np.exp(
        0.07 * fuel + 0.2 * (heating - 0.3) + 0.35 * crowding - 0.15 * island + 0.2 * flake
    )
    beta_p = points.beta_p[shot] * np.sqrt(ramp) * (0.7 + heating) * (1 - 0.9 * quench)
    beta_p *= np.exp(0.06 * confinement - loss)
    li = points.li[shot] * (1 - 0.35 * quench)
    li *= np.exp(
        0.025 * profile + 0.08 * np.tanh(3 * phase) - 0.08 * heating + 0.2 * cooling + 0.08 * island
    )
    kappa = 1 + (points.kappa[shot] - 1) * ramp * np.exp(0.02 * shaping - 0.2 * slip - 0.1 * loss)
    height = points.height[shot] + 0.008 * position + 0.2 * shift

    stretch = (1 + kappa**2) / 2
    q95 = 5.6e6 * machine.minor_radius**2 * machine.toroidal_field * stretch
    q95 /= machine.major_radius * ip
    pressure = beta_p * mu_0 * ip**2 / (8 * np.pi**2 * machine.minor_radius**2 * stretch)
    volume = 2 * np.pi**2 * machine.major_radius * machine.minor_radius**2 * kappa
    gap = 0.3 + 0.5 * (machine.kappa - kappa)
    inductive = 0.5 * mu_0 * machine.major_radius * li * points.ip[shot] * ramp_rate
    radiated = points.radiated_fraction[shot] * np.exp(0.1 * impurity + 0.15 * (fuel / 3 + heating))
    mode = points.error_field[shot] * np.exp(0.2 * activity + 0.4 * heating)

    sign = points.polarity[shot]
    return {
        "ip_prog": sign * ip_prog,
        "ip": sign * ip,
        "ip_error": sign * (ip - ip_prog),
        "v_loop": sign * (machine.v_loop * resistance * ramp + inductive),
        "mode": 2e-4 * (mode + 4 * island + 8 * quench),
        "height": machine.minor_radius * height,
        "beta_p": beta_p,
        "li": li,
        "q95": q95,
        "q0": 0.75 + 0.05 * q95 * machine.li / li + 0.3 * quench,
        "kappa": kappa,
        "lower_gap": machine.minor_radius * np.maximum(gap + height, 0),
        "upper_gap": machine.minor_radius * np.maximum(gap + 0.1 - height, 0),
        "wmhd": 1.5 * pressure * volume,
        "radiated_fraction": radiated + 0.6 * cooling + 3 * flake + 2 * quench,
        "n_e": greenwald_fraction * greenwald_density,
        "greenwald_fraction": greenwald_fraction,
    }


def _drifts(
    machine: Machine, shot: Ints, time: Floats, count: int, rng: np.random.Generator
) -> list[Floats]:
    """Independent slow drifts. They are drawn at the base cadence, whatever the shot's fate."""
    tick = (time - machine.first_row) / machine.cadence
    ticks = int(tick.max()) + 2
    place = (shot - shot[0]) * ticks + tick
    grid = np.arange((shot[-1] - shot[0] + 1) * ticks)
    memory = 0.25 * machine.flattop / machine.cadence
    return [
        np.interp(place, grid, wander((len(grid) // ticks, ticks), memory, rng).ravel())
        for _ in range(count)
    ]


def _amplitudes(precursors: Precursors, shot: Ints, time: Floats) -> tuple[Floats, Floats]:
    """Routes × rows, near 1 at a disruption; and the vertical one again, with its direction."""
    amplitudes = np.zeros((len(Route), len(time)))
    shift = np.zeros(len(time))
    for episode in range(precursors.size.shape[1]):
        rows = np.flatnonzero(precursors.size[shot, episode])
        own = shot[rows], episode
        route, reach = precursors.route[own], precursors.reach[own]
        progress = (time[rows] - precursors.onset[own]) / precursors.lead[own]
        growth = np.clip(progress, 0, reach) ** GROWTH_POWERS[route]
        amplitude = precursors.size[own] * growth * np.exp(-2 * np.maximum(progress - reach, 0))
        amplitudes[route, rows] += amplitude
        shift[rows] += amplitude * precursors.direction[own] * (route == Route.VERTICAL)
    return amplitudes, shift
