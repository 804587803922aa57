"""What a comparison's report says."""
