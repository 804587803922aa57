"""Starting a comparison afresh under the same id.

A phase is a whole experiment, with its own design, records, table, decision and δ, so the ledger
and the look know nothing of phases. What ties an experiment's phases together is small:

- An arm has the same position in all of them. One that a phase does not compare is `retired`.
- Round numbers run on from one phase to the next.
- The writer locks them together, and passes each record to the phase that it belongs to.
"""
