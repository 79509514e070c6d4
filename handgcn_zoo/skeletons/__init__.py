"""What a skeleton is: its joints, graph, coordinates and tracker layouts, and a recording of it."""

from handgcn_zoo.skeletons.skeleton import HAND, MEDIAPIPE, OPENXR, TWO_HANDS, Skeleton

__all__ = ["HAND", "MEDIAPIPE", "OPENXR", "TWO_HANDS", "Skeleton"]
