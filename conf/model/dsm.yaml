# Deep Survival Machines
defaults:
  - base/network@_here_
  - _self_

name: dsm
components: 3
family: weibull
temperature: 1.0
lower_bound: false  # train on the evidence lower bound instead of the likelihood
discount: 1.0  # the weight of censored slices; below 1 it inflates the probabilities

search:
  components: {low: 1, high: 6}
  family: {choices: [weibull, lognormal]}
  # With one component there is nothing for a temperature to soften.
  temperature: {low: 0.5, high: 4.0, log: true, unless: {components: 1}}
  horizon: {low: tick, high: "${dataset.longest_horizon}", grid: 6}
