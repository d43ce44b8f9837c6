# Differences from the surveyed releases that need no row in old_names.csv, by their reason.
Only torch_scatter's own code used them:
  - "*:Scatter???"
  - "*.placeholder"
  - "*.scatter_cpu"
The row for any call that no longer binds takes it:
  - "*(fill_value)"
