"""Linux programs for another processor, or for an older model of the host's, under QEMU."""
