"""`gnnguard.check` and `gnnguard.check_split`: find bad data before a long run does."""
