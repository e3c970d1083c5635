"""quantstats' tear sheet: its tables and charts, corrected where they are wrong, on a page that works offline.

`quantstats.reports.html` is not called. It returns only finished markup, in which the faults cannot be mended.
"""

from clustertrader.reports.tearsheet.sheet import Sheet

__all__ = ["Sheet"]
