"""The commands behind every figure in docs/benchmarks.md. Run each as `python -m benchmarks.NAME`."""
