"""NumPy transformations of frames: validation, conversion, tracking, interpolation, resampling and augmentation."""
