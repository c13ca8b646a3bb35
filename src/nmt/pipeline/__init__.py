"""From raw parallel text to a trained, scored and versioned model."""
