"""Converts what an old release saved. Imported only when such a file is met."""
