"""Running cells on Dask workers. It needs the extra `manycell[cluster]`."""

import importlib.util

from manycell.system.errors import UsageError

if not importlib.util.find_spec("distributed"):
    raise UsageError('this needs Dask. Install manycell with its extra: pip install ".[cluster]"')
