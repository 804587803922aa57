"""The pages that are generated from the code. `python -m tests.docs.lists` writes them."""
