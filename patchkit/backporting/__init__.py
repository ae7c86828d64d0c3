"""Taking pieces of a later release onto an earlier one, with all that they need.

`units` and `grafting` cut a file into pieces and put chosen ones in. `growing` has the loop: `uses`
and `answers` say what else to take, until `checking` finds nothing.
"""
