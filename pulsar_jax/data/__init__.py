"""Finding inputs, labels, splits and the extracted dataset."""
