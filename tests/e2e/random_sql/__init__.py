"""Random tables, and random transactions on them. A seed always gives the same statements."""

from random_sql.workload import Workload, run_allowing_conflicts

__all__ = ["Workload", "run_allowing_conflicts"]
