"""One run of the simulated ring: each supply's current, voltage and temperature, as logged."""

import numpy as np
from scipy.signal import lfilter

from forewarn.arrays import Floats
from forewarn.simulate.faults import Fault
from forewarn.simulate.magnets import Magnets
from forewarn.simulate.operation import set_currents, water_temperature

COPPER = 0.0039  # relative rise in resistance per kelvin
GLITCH = 12  # times the usual noise
GLITCH_RATE = 2e-6

# Each channel's typical noise and its converter's step, in A, V and K.
SENSORS = {"CurrentAI": (0.01, 2**-7), "OutVoltageAI": (0.01, 2**-7), "MagTempAI": (0.04, 2**-4)}


def log_run(
    magnets: Magnets,
    start: float,
    seconds: int,
    pace: float,
    fault: Fault | None,
    rng: np.random.Generator,
) -> dict[str, Floats]:
    """Every channel by name, one value a second. With a fault, the last second is the trip."""
    current = set_currents(magnets, seconds, pace, rng)
    water = water_temperature(magnets, start, seconds, pace, rng)
    count = len(magnets.names)
    # The flow of water is never quite the same twice, in a sector or in one coil.
    flow = rng.normal(1, 0.01, magnets.sector[-1] + 1)[magnets.sector] * rng.normal(1, 0.003, count)
    warmed_up = rng.uniform(0.85, 1) if rng.random() < 0.2 else 1  # just after a fill
    healthy = Fault(magnet=-1, onset=seconds)
    if fault:
        field_error = current[fault.magnet] * ((1 + fault.current) * (1 + fault.field) - 1)
        current += np.outer(magnets.feedback[:, fault.magnet], field_error)
        current[fault.magnet] *= 1 + fault.current
        current[fault.magnet, -1] = 0

    dropout = np.zeros(seconds, np.float32)  # one sector's controller stops answering
    dropout[_outage(0.15, seconds, pace, rng)] = np.nan
    silent_sector = rng.choice(magnets.sector)

    channels = {}
    for magnet, name in enumerate(magnets.names):
        state = fault if fault and fault.magnet == magnet else healthy
        amperes = current[magnet]
        resistance = magnets.resistance[magnet] * (1 + state.resistance)
        warming = magnets.warming[magnet] * (1 + state.warming) / flow[magnet]
        rise = amperes**2 * (resistance * warming)
        rise *= 1 + COPPER * rise  # warm copper dissipates more
        before = water[magnet, 0] + warmed_up * rise[0]
        temperature = _lag(water[magnet] + rise, before, magnets.thermal_time[magnet] * pace)
        truth = {"CurrentAI": amperes * (1 + state.readback), "MagTempAI": temperature}
        if magnets.has_voltage[magnet]:
            induced = magnets.inductance[magnet] * np.diff(amperes, prepend=amperes[0])
            resistive = amperes * resistance * (1 + COPPER * (temperature - 25))
            truth["OutVoltageAI"] = resistive + induced
        for quantity, values in truth.items():
            reading = _read(magnets, magnet, quantity, values, rng)
            silent = magnets.sector[magnet] == silent_sector
            channels[f"{name}:{quantity}"] = reading + dropout if silent else reading
    return channels


def logged_seconds(seconds: int, pace: float, rng: np.random.Generator) -> Floats:
    """The seconds that have a row: now and then the logger itself misses some."""
    return np.delete(np.arange(seconds, dtype=float), _outage(0.2, seconds, pace, rng))


def _outage(chance: float, seconds: int, pace: float, rng: np.random.Generator) -> slice:
    """A short stretch inside the run, or an empty one."""
    first = int(seconds * rng.uniform(0.1, 0.9))
    length = int(np.ceil(rng.uniform(2, 30) * pace)) if rng.random() < chance else 0
    return slice(first, first + length)


def _lag(target: Floats, before: float, time_constant: float) -> Floats:
    keep = np.exp(-1 / time_constant)
    return lfilter([1 - keep], [1, -keep], target, zi=[keep * before])[0]


def _read(
    magnets: Magnets, magnet: int, quantity: str, truth: Floats, rng: np.random.Generator
) -> Floats:
    noise, step = SENSORS[quantity]
    sensor = list(SENSORS).index(quantity), magnet
    error = rng.standard_normal(len(truth), dtype=np.float32)
    if rng.random() < GLITCH_RATE * len(truth):
        error[rng.integers(len(truth))] *= GLITCH
    reading = truth + noise * (magnets.sensor_offset[sensor] + magnets.sensor_noise[sensor] * error)
    return (np.rint(reading / step) * step).astype(np.float32)
