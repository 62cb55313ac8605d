defaults:
  - shots
  - _self_

# The signals that both machines have, under disruption-py's names.
catalogue:
  ip: {diagnostic: magnetics, unit: A}
  ip_error: {diagnostic: magnetics, unit: A}
  v_loop: {diagnostic: magnetics, unit: V}
  beta_p: {diagnostic: equilibrium}
  li: {diagnostic: equilibrium}
  q95: {diagnostic: equilibrium}
  q0: {diagnostic: equilibrium}
  kappa: {diagnostic: equilibrium}
  lower_gap: {diagnostic: equilibrium, unit: m}
  upper_gap: {diagnostic: equilibrium, unit: m}
  wmhd: {diagnostic: equilibrium, unit: J}
  radiated_fraction: {diagnostic: bolometer}
  n_e: {diagnostic: interferometer, unit: m⁻³}
  greenwald_fraction: {diagnostic: interferometer}
