"""report.html: one page that needs no other file, no network and no script."""

from asd_host.builtin.report.page import render

__all__ = ["render"]
