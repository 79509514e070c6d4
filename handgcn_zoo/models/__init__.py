"""`GestureClassifier`, its architectures, and loading, saving and converting it."""

import keras  # noqa: F401  # First: importing Keras registers our classes, which needs none of them half imported.
