"""What an operator sees of each request: its id, its log line and its metrics."""
