"""A released program starts the work and is killed, and today's finishes it."""
