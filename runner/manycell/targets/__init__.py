"""How a cell's programs start (natively, under Wine, under QEMU); its Python and virtualenv."""
