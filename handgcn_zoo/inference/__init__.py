"""Classifying clips and spotting gestures in streams, with Keras models and ONNX files alike."""
