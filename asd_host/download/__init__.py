"""Fetching the public data sets from Zenodo, checked against the record's own checksums."""

from asd_host.download.catalogue import choose_parts
from asd_host.download.placing import fetch, is_in_place
from asd_host.download.zenodo import plan

__all__ = ["choose_parts", "fetch", "is_in_place", "plan"]
