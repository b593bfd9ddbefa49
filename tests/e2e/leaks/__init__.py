"""Secrets stay in."""
