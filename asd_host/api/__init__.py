"""The Python API, which the command line calls. Its names are exported by ``asd_host``."""
