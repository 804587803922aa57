"""What an experiment asks, and what any rule that answers it provides."""
