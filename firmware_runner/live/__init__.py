"""The loop for a camera: it rests in stillness, keeps up, and answers a service manager."""
