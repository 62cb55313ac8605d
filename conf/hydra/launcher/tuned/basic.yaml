# Hydra's own settings do.
