from . import datasets as datasets
from . import layers as layers
from . import plots as plots
from .architectures.registry import register_architecture as register_architecture
from .export.exporter import export_litert as export_litert
from .export.exporter import export_onnx as export_onnx
from .inference.base_classifier import Prediction as Prediction
from .inference.onnx_classifier import OnnxClassifier as OnnxClassifier
from .models.classifier import GestureClassifier as GestureClassifier
from .models.classifier import create as create
from .models.loading import load as load
from .presets.registry import list_presets as list_presets
from .readers.loading import read_clip as read_clip
from .readers.loading import read_frame as read_frame
from .skeletons.layouts import Layout as Layout
from .tasks.evaluation import evaluate as evaluate
from .tasks.spotting.events import Event as Event
from .tasks.spotting.spotter import Spotter as Spotter
from .tasks.spotting.watching import watch as watch
from .training.experiments import cross_validate as cross_validate
from .training.experiments import experiment as experiment
from .training.finetuning import finetune as finetune
from .training.recipe_runs import train as train
from .transforms.resampling import resample as resample
from .utils.errors import HandGCNError as HandGCNError

__version__: str
