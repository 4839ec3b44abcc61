"""The cluster scheduler runs cells on Dask workers. It needs the extra `manycell[cluster]`.

`dispatch` and `workers` run on the user's machine, and call the functions of `remote` on the
workers. Both sides use `connection` and `sources`.
"""

import importlib.util

from manycell.system.errors import UsageError

if not importlib.util.find_spec("distributed"):
    raise UsageError('this needs Dask. Install manycell with its extra: pip install ".[cluster]"')
