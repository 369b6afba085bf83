about: A dask.distributed cluster, on loopback unless backend.address names a scheduler.
name: dask
address: null
timeout: 30  # seconds to wait for the scheduler and a first worker
