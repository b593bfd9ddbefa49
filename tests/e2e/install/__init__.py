"""The package, `cmake --install` and the compose file."""
