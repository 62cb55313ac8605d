# The ring paper's autoencoder
defaults:
  - base/model@_here_
  - _self_

name: autoencoder
features: present
scaling: robust
learns_from: normal

latent: 5  # for 80 channels
error: rms  # over all channels; or squared, the worst channel's
learning_rate: 3.0e-3
batch_size: 1000
weight_decay: 0.0
epochs: 60
patience: 5

search:
  learning_rate: {low: 3.0e-4, high: 1.0e-2, log: true}
  weight_decay: {low: 1.0e-3, high: 1.0, log: true}
  error: {choices: [rms, squared], grid: 2}
