"""Where and when cells run: in threads of this process, or on Dask workers."""
