"""For maintainers: makes the starter bundle, and checks that each platform has wheels."""
