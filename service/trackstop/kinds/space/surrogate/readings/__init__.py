"""Where the data can mean several things, the stop must pass under each reading of them."""
