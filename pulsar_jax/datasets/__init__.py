"""Training data: splits, stores and the extracted dataset."""
