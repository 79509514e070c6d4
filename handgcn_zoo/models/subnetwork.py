"""A part of a classifier as a Keras model of its own: up to its logits, its pooled features or its blocks."""

from collections.abc import Sequence
from typing import Any, Literal

import keras

from handgcn_zoo.layers.base import serializable
from handgcn_zoo.models import builder
from handgcn_zoo.models.base import ClipModel, create_unique_name
from handgcn_zoo.models.source_models import adapt_to_enclosing_network

_OUTPUT_BUILDERS = {
    "logits": builder.build_logits,
    "features": builder.build_features,
    "blocks": builder.build_block_outputs,
}


@serializable
class Subnetwork(ClipModel):
    """Shares a classifier's weights, preprocessing and PyTorch mode.

    Its config holds the classifier's, so a graph that contains it reloads with the same sharing and variable paths.

    Args:
        classifier: A `GestureClassifier`.
        output: Where it ends.
        members: The names of the members to include; all by default.
    """

    def __init__(
        self,
        classifier: Any,
        output: Literal["logits", "features", "blocks"],
        members: Sequence[str] | None = None,
        name: str | None = None,
    ) -> None:
        # As an attribute, Keras would count and save all of the classifier's weights with this model's.
        self._get_classifier = classifier.get_classifier
        spec = adapt_to_enclosing_network(classifier.spec)
        networks = classifier.get_members(members)
        clips = builder.create_clips_input(spec)
        outputs = _OUTPUT_BUILDERS[output](clips, spec, networks)
        is_training = classifier.training
        super().__init__(spec, clips, outputs, name=name or create_unique_name(f"{spec.architecture}_{output}"))
        self.training = is_training
        self._output_kind = output
        self._member_names = tuple(network.name for network in networks)

    def get_classifier(self) -> Any:
        return self._get_classifier()

    def get_members(self) -> list[keras.Model]:
        """Return the classifier's member networks that this model includes."""
        return self.get_classifier().get_members(self._member_names)

    @property
    def training(self) -> bool:
        """The classifier's mode, as PyTorch modules that share their submodules have one mode."""
        return self.get_classifier().training

    @training.setter
    def training(self, is_training: bool) -> None:
        self.get_classifier().training = is_training

    def get_config(self) -> dict[str, Any]:
        classifier = self.get_classifier()
        # Keras marks a shared object at its second occurrence, by which time it has copied the first one's config.
        classifier_config = keras.saving.serialize_keras_object(classifier) | {"shared_object_id": id(classifier)}
        return {
            "classifier": classifier_config,
            "output": self._output_kind,
            "members": list(self._member_names),
            "name": self.name,
            "trainable": self.trainable,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Subnetwork:
        classifier = keras.saving.deserialize_keras_object(config["classifier"])
        model = cls(classifier, config["output"], config["members"], config["name"])
        if not config["trainable"]:  # Setting it to True would unfreeze the classifier's frozen layers.
            model.trainable = False
        return model
