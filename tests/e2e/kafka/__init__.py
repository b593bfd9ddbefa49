"""Tests of the Kafka sink and of `tailrace mirror`."""
