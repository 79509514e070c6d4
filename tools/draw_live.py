"""Draw the README's picture: `hp_gcn_live` watching synthetic motions, as `watch --show` would show them."""

from pathlib import Path

import numpy as np
from PIL import Image

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.inference.loading import open_classifier
from handgcn_zoo.transforms.coordinate_conversion import TO_LANDMARKS
from handgcn_zoo.video.capture import VideoFrame
from handgcn_zoo.video.overlay import draw_overlay

MOTIONS = ("swipe_left", "swipe_up", "grab")
FPS = 30
FRAME_STRIDE = 2


def main() -> None:
    """Write `docs/images/live.gif`. Each caption is the model's own event."""
    images = []
    model = open_classifier("hp_gcn_live")
    for motion in MOTIONS:
        frames = np.pad(create_synthetic_clip(motion), [(12, 30), (0, 0), (0, 0)], "edge")
        [event] = zoo.Spotter(model, FPS).spot(frames)
        points = (frames.reshape(len(frames), -1) @ TO_LANDMARKS).reshape(-1, 1, 21, 3)
        points = 0.5 + (points - points.mean(axis=(0, 2))) * (1.25, 2.2, 1)
        for frame_index in range(0, len(frames), FRAME_STRIDE):
            frame = VideoFrame(np.full((270, 480, 3), 40, np.uint8), frame_index / FPS, points[frame_index])
            caption = f"{event.label}  {event.score:.2f}" if frame.time >= event.time else ""
            images.append(Image.fromarray(draw_overlay(frame, caption, flip=True)[..., ::-1]).quantize(8))
    path = Path(__file__).parent.parent / "docs/images/live.gif"
    images[0].save(path, save_all=True, append_images=images[1:], duration=1000 * FRAME_STRIDE // FPS, loop=0)


if __name__ == "__main__":
    main()
