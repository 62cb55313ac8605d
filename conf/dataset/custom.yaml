# Any machine's shots. Every numeric column is a signal, but for bookkeeping.
defaults:
  - base/shots@_here_
  - _self_

name: custom
