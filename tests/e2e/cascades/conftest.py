from feed.conftest import changefeed

__all__ = ["changefeed"]
