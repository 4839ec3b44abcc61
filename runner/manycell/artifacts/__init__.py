"""The readers of binaries. No other package knows the formats ELF, PE and Mach-O."""
