"""Feature flags."""

__all__ = ["WITH_PTR_LIST"]

WITH_PTR_LIST = False
