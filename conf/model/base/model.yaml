name: ???
_target_: forewarn.models.${.name}  # its class, or a module that defines just one
backend: native
features: window  # the latest ten slices; or multiscale
scaling: standard
learns_from: all  # or normal: only shots or runs without an event
slices: 50000  # the most that a fit samples

# A key with a range here is searched, unless the command line sets it. `tick` is the clock's.
# A key with a `grid` needs no new fit, so each trial tries that many values of it.
search: {}
