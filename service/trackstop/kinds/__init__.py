"""The products. Each folder holds everything that only one kind of experiment needs."""
