"""Tests of `tailrace check`."""
