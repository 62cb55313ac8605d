# @package _global_
# Any plant's logs. Every numeric channel is a signal, but for those in dataset.ignore.
defaults:
  - base/logs
  - _self_

dataset:
  name: custom_logs
