"""Judges messages against what SELECT shows. It shares no code or library with the program."""

from oracle.replay import Replay, assert_replays_to_select
from oracle.tables import Table, select_table, select_tables

__all__ = ["Replay", "Table", "assert_replays_to_select", "select_table", "select_tables"]
