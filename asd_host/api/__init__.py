"""The Python API: the core, wired to the built-in alarm, report and watch.

Commands call it, whoever ships them. Its names are exported by ``asd_host``.
"""
