"""Replacements for extensions that are missing or cannot be loaded."""
