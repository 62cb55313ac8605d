# Train on the past and test on the future.
method: chronological
