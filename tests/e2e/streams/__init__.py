"""The HTTP streams, and MaxScale's CDC protocol on both sides."""
