"""Tests of `tailrace run`."""
