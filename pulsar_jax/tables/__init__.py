"""The scores table and labels: their columns, readers and writers, and the join between them."""
