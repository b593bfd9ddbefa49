"""An application's schemas and migrations, which a feed must get through with no human."""
