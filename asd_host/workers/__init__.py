"""Running tasks: in this process, in local worker processes, or on a Dask cluster."""

from asd_host.workers.pool import Workers
from asd_host.workers.stage import Progress
from asd_host.workers.task import Reporter, Task

__all__ = ["Progress", "Reporter", "Task", "Workers"]
