"""Run folders, and the bundles made from them."""
