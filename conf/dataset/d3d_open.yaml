# DIII-D's public shots. We do not know their list of signals, so every numeric column is one.
defaults:
  - base/open@_here_
  - _self_

name: d3d_open
reads_ahead: [v_loop]  # disruption-py gives it a centred median over 11 samples
archive:
  table: d3d_for_nn.mat
