"""The engine itself, and what translates files, streams and routes with it."""
