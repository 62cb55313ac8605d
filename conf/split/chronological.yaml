# Train on the past and test on the future.
method: chronological
shares: [0.6, 0.2, 0.2]  # of training, validation and test
