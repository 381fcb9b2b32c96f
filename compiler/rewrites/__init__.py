"""Pure functions from module to module, each of which spells one construct out in core states.

`flowc.flows.pipeline` lists them in order. `sites` and `quoting` are what they are written with.
"""
