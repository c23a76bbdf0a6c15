"""The candidates that could be new, as a table and as a page each."""
