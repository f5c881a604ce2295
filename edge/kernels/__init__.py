"""How a function becomes machine code: through numba, or from a device kit. Importing this loads no numpy."""
