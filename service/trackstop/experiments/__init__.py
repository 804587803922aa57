"""What every kind of experiment shares: records, the table, the life cycle and the writer."""
