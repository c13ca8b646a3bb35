"""What a run measures and records while it trains."""
