"""From parallel text to a trained, scored and versioned translation model."""
