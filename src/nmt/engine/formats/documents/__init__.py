"""Running text that is translated in place."""
