"""Sizes, typical operating points and export habits of the two simulated tokamaks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    """SI units throughout. An operating point's value is its median over shots."""

    shots: int
    disruptive: int
    first_shot: int

    first_row: float
    cadence: float
    fast_cadence: float
    fast_span: float  # how long before a disruption the fast rows begin
    mode_signal: str
    height_signal: str

    major_radius: float
    minor_radius: float
    toroidal_field: float
    ramp: float  # duration of the current's rise, and of its fall
    flattop: float
    quench: float  # duration of the thermal quench

    ip: float
    kappa: float
    li: float
    beta_p: float
    greenwald_fraction: float
    radiated_fraction: float
    v_loop: float

    # By route: locked mode, density limit, radiative collapse, vertical displacement, flake.
    route_shares: tuple[float, ...]
    route_leads: tuple[float, ...]  # median time from a precursor's onset to the disruption
    near_miss_rate: float  # precursors per second that die away again
    noise: float  # of the diagnostics, relative to DIII-D's


MACHINES = {
    "cmod": Machine(
        shots=5682,
        disruptive=630,
        first_shot=1_120_000_001,
        first_row=0.06,
        cadence=0.02,
        fast_cadence=0.001,
        fast_span=0.02,
        mode_signal="n_equal_1_normalized",
        height_signal="z_error",
        major_radius=0.68,
        minor_radius=0.22,
        toroidal_field=5.4,
        ramp=0.4,
        flattop=1.0,
        quench=0.0007,
        ip=0.8e6,
        kappa=1.6,
        li=1.4,
        beta_p=0.22,
        greenwald_fraction=0.26,
        radiated_fraction=0.4,
        v_loop=1.1,
        route_shares=(0.27, 0.15, 0.2, 0.13, 0.25),
        route_leads=(0.12, 0.25, 0.2, 0.06, 0.003),
        near_miss_rate=0.25,
        noise=1.4,
    ),
    "d3d": Machine(
        shots=7417,
        disruptive=548,
        first_shot=156_001,
        first_row=0.1,
        cadence=0.025,
        fast_cadence=0.002,
        fast_span=0.1,
        mode_signal="n1rms_normalized",
        height_signal="zcur",
        major_radius=1.67,
        minor_radius=0.6,
        toroidal_field=1.95,
        ramp=0.9,
        flattop=4.0,
        quench=0.0015,
        ip=1.15e6,
        kappa=1.78,
        li=1.0,
        beta_p=0.75,
        greenwald_fraction=0.42,
        radiated_fraction=0.45,
        v_loop=0.4,
        route_shares=(0.48, 0.16, 0.19, 0.12, 0.05),
        route_leads=(0.45, 0.7, 0.5, 0.2, 0.003),
        near_miss_rate=0.05,
        noise=1.0,
    ),
}
