"""Published results on SHREC'17's test split, for comparison with the presets."""

from typing import NamedTuple


class PublishedResult(NamedTuple):
    """A published result: top-1 in percent by class count, and our estimate of one clip's FLOPs, where we have one."""

    name: str
    accuracy: dict[int, float]
    flops: float | None = None


PUBLISHED_RESULTS = {
    "st_gcn": PublishedResult("ST-GCN", {14: 92.7, 28: 87.7}),
    "hg_gcn": PublishedResult("HG-GCN", {14: 92.8, 28: 86.3}),
    "td_gcn": PublishedResult("TD-GCN, joints", {14: 96.31, 28: 93.69}, 5e9),
    "stda_gcn": PublishedResult("STDA-GCN, three streams", {14: 97.14, 28: 95.84}, 15e9),
    "stda_gcn_joint": PublishedResult("STDA-GCN, joints", {14: 96.67, 28: 94.40}, 5e9),
    "stda_gcn_motion": PublishedResult("STDA-GCN, motion", {14: 96.19, 28: 92.38}, 5e9),
    "dd_net": PublishedResult("DD-Net", {14: 94.6, 28: 91.9}, 26e6),
}
