# Alcator C-Mod's public shots
defaults:
  - base/open@_here_
  - _self_

name: cmod_open
archive:
  table: C_Mod_for_nn.mat
catalogue:
  ip_error_normalized: {diagnostic: magnetics}
  v_loop: {diagnostic: magnetics, unit: V}
  n_equal_1_normalized: {diagnostic: magnetics}
  mirnov_norm_btor: {diagnostic: magnetics}
  z_error: {diagnostic: magnetics, unit: m}
  beta_p: {diagnostic: equilibrium}
  li: {diagnostic: equilibrium}
  q95: {diagnostic: equilibrium}
  kappa: {diagnostic: equilibrium}
  lower_gap: {diagnostic: equilibrium, unit: m}
  radiated_fraction: {diagnostic: bolometer}
  greenwald_fraction: {diagnostic: interferometer}
  te_peaking_ece: {diagnostic: radiometer}
