"""From bytes to a table of text: CSV, TSV, JSON Lines, Parquet and xlsx."""
