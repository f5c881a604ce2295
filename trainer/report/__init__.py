"""The page of `--report`, and the parts that the tasks build it from."""
