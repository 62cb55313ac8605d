# EAST's public shots. We do not know their list of signals, so every numeric column is one.
defaults:
  - base/open@_here_
  - _self_

name: east_open
archive:
  table: EAST_for_nn.mat
shortest: 0.5  # s: at 100 ms a row, the usual 150 ms would keep a shot of three rows
