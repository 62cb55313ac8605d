# DIII-D
defaults:
  - base/tokamak@_here_
  - _self_

name: d3d
path: data/d3d.parquet
reads_ahead: [v_loop]  # disruption-py gives it a centred median over 11 samples
catalogue:
  n1rms_normalized: {diagnostic: magnetics}
  zcur: {diagnostic: magnetics, unit: m}
