"""A trial's design and operating characteristics as one printable page."""
