# The plugin's own settings do.
