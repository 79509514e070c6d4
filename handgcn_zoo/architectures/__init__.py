"""The networks. The registry imports every module here, and each registers its own architectures."""
