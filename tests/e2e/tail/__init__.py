"""Tests of `tailrace tail`."""
