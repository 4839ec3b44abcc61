"""The schedulers decide where and when cells run: in local threads, or on Dask workers."""
