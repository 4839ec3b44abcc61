"""Building with Ninja, for both CMake and Meson. `rebuild` is the place to start reading."""
