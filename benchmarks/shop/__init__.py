"""A month of a simulated shop, through GrowthBook's and Segment's Python libraries."""
