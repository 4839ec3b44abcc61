"""How a cell's programs start: natively, under QEMU or under Wine."""
