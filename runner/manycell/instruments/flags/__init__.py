"""Building a cell with one more flag, to see whether that cures a failure.

`changes` has the flags that `manycell explain` tries, and `instrument` has the driver add them.
`compiling` runs inside the driver, so it imports only the standard library and the driver.
"""
