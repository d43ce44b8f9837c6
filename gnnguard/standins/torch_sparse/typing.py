"""The stand-in takes nothing from pyg-lib."""

__all__ = ["WITH_INDEX_SORT", "WITH_PYG_LIB"]

WITH_PYG_LIB = WITH_INDEX_SORT = False
