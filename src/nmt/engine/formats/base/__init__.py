"""What all formats share: unpacking, decoding, and the types of documents and pairs."""
