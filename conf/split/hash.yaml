# Whole shots, by a hash of their ids, within each class.
method: hash
seed: 0
shares: [0.6, 0.2, 0.2]  # of training, validation and test
