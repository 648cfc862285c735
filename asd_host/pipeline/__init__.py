"""The stages of a run, in the order of their modules' imports:

survey -> batches -> extraction -> training -> fitting -> scoring -> fusion -> runner
"""
