"""The Transformer in TensorFlow."""
