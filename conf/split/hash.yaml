# Whole shots, by a hash of their ids, within each class.
method: hash
seed: 0
