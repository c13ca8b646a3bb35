"""Translating with a finished model: text, documents, repositories and HTTP. It needs no TensorFlow, DVC or Prefect."""
