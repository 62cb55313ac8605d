# @package _global_
# No output depends on a later row, or on a row that no tick selects.
protocol: causal
