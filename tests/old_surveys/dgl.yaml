# Differences from the surveyed releases that need no row in old_names.csv, by their reason.
{}
