"""The code behind those rows of old_names.csv whose behaviour differs from today's spelling."""
