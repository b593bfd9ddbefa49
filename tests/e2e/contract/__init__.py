"""What every kind of sink must do. A new kind needs only an adapter in sinks.py."""
