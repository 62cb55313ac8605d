# DIII-D
defaults:
  - base/tokamak@_here_
  - _self_

name: d3d
path: data/d3d.parquet
catalogue:
  n1rms_normalized: {diagnostic: magnetics}
  zcur: {diagnostic: magnetics, unit: m}
