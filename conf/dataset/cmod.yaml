# Alcator C-Mod
defaults:
  - base/tokamak@_here_
  - _self_

name: cmod
path: data/cmod.parquet
catalogue:
  n_equal_1_normalized: {diagnostic: magnetics}
  z_error: {diagnostic: magnetics, unit: m}
