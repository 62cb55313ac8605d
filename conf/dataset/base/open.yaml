# The public data of Zhu et al., Nuclear Fusion 61, 026007. See docs/open-data.md.
defaults:
  - shots
  - _self_

path: null  # your own copy: the zip, one machine's .mat file, or a folder that holds either
archive:
  url: doi:10.7910/DVN/XIOHW1/20ja072_fig4_data.zip
  sha256: 7e6330c2a21c11f9d693a7b6c6422628e45f9abd4b8432d38f7479dcdacb1218
  name: 20ja072_fig4_data.zip
  table: ???  # this machine's file in it
  cache: null  # the download's folder; by default the user's cache, such as ~/.cache/forewarn
  # The set writes a failed equilibrium fit as 0. These come from that fit; * matches anything.
  zero_is_missing: [beta*, li, q95, q0, qstar, kappa*, "*_gap", wmhd, zcur, greenwald_fraction]
