"""Real applications, each moved by one command while it writes."""
