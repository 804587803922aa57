"""What the statistics keep beside the arms' totals."""
