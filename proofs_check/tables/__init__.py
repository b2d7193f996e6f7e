"""Reads users' tables and logs; docs/reference/tables.md describes the formats and the limits."""

from proofs_check.tables.columns import Columns, Soft
from proofs_check.tables.outcomes import Outcomes
from proofs_check.tables.read import read_table
from proofs_check.tables.source import Block, Source

__all__ = ["Block", "Columns", "Outcomes", "Soft", "Source", "read_table"]
