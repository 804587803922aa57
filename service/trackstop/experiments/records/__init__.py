"""The records as one transaction sees them: subjects, summaries and their exact sums."""
