# @package _global_
# As in the papers, for comparison with them. It reads ahead, so it flatters.
protocol: paper
