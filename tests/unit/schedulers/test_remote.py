"""These tests call a Dask worker's functions directly, without a cluster."""

import msgspec
import pytest
from samples import plan_in

from manycell.schedulers.cluster import remote, sources
from manycell.schedulers.leases import SharedMachine


def test_a_cell_that_cannot_be_unpacked_keeps_no_cores(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path / "cache"))
    shared_machine = SharedMachine(jobs=2, cores=8)
    monkeypatch.setattr(remote, "_get_shared_machine", lambda jobs: shared_machine)
    plan = plan_in(tmp_path / "project")
    shipment = sources.pack_sources([plan]).shipments[plan.id]
    encoded_plan = msgspec.json.encode(sources.strip_snapshot(plan))

    # The contents of the shipment's files were never sent.
    with pytest.raises(FileNotFoundError):
        remote.run_task("task", encoded_plan, shipment, jobs=2)

    shared_machine.add_cell()
    assert shared_machine.cores_per_cell == 8
