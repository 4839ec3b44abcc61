"""One cell from its plan to its results. `cell` lists the stages."""
