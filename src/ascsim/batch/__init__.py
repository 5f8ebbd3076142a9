"""Many runs, each in its own process and folder. See docs/batch.md."""

from ascsim.batch.jobs import Job
from ascsim.batch.results import Result, read_results
from ascsim.batch.running import run

__all__ = ["Job", "Result", "read_results", "run"]
