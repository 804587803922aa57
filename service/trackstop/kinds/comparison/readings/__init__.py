"""Where the data can mean several things, a claim must pass on each meaning.

Each file holds one question: the other readings of the table that it leaves possible, and the
warning that asks it. `questions.py` lists them.
"""
