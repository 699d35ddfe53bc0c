"""A result as one self-contained HTML page: inline SVG, no script, no network."""

from canopy.report.page import report_page

__all__ = ["report_page"]
