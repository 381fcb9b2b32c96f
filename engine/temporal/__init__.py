"""Spreads a store's runs over the workers of a Temporal service.

The journal stays the one record, in the store that they all share. Temporal decides who does what
and when: a run's `workflow` has the interpreter take a turn, starts an activity for each effect
that is then pending, and keeps its timer. Only names pass through Temporal, never a value.

A caller's `referral` gives a run to its workflow, and follows it. A worker's `service` has an
`attendant` carry out the activities, which write to the run in `turns`.
"""
