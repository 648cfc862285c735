"""The stages of a run, in the order in which data moves:

survey -> batches -> extraction -> selection -> fitting -> scoring -> fusion -> step -> verdicts

``runner`` calls them in that order. ``alarm`` says what it asks of the alarm that it is given.
"""
