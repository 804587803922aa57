"""What has been observed, as the statistics take it."""
