"""A model as data: its architecture, its card and its export. Nothing here needs TensorFlow."""
