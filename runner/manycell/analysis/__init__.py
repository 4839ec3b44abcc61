"""Drawing conclusions from results: causes, remedies, disagreements, trends and slowdowns.

Nothing here runs a cell. `findings` is where the analysis of a run starts.
"""
