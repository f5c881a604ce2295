"""The device kit: the runtime with its kernels as machine code, and no compiler."""
