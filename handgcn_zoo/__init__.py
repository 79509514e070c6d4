"""Hand gesture recognition from skeletons, on Keras 3. Importing this package loads no backend."""

import importlib

import lazy_loader
import wrapt

__version__ = "0.5.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# `keras.models.load_model` imports no module but Keras's own, so our classes register whenever Keras gets imported.
wrapt.register_post_import_hook(lambda _: importlib.import_module(f"{__name__}.models.classifier"), "keras")
