"""`demo`."""

from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app

DEMO_MODEL = "hp_gcn_shrec14"
DEMO_MOTIONS = ("swipe_left", "swipe_right", "swipe_up", "grab", "rotation_cw", "shake")
NEXT_STEPS = """
Next:
  handgcn list                                      the pretrained models
  handgcn predict hp_gcn_shrec14 CLIP               a landmark file or a video of yours
  handgcn watch hp_gcn_live 0 --show                gestures from your webcam
  handgcn record wave clips                         five clips of a gesture of your own, then
  handgcn finetune hp_gcn_live clips --out mine --live"""


@app.command()
def demo(model: common.Model = DEMO_MODEL, backend: common.Backend = None) -> None:
    """Classify a few synthetic hand motions with real weights."""
    from handgcn_zoo.datasets import synthetic

    results = common.open_model(model).classify_batch(synthetic(1, DEMO_MOTIONS).clips)
    print(f"{model} on synthetic motions (a posed hand, not recordings):")
    for motion, result in zip(DEMO_MOTIONS, results, strict=True):
        print(f"  {motion:<12} -> {result.label:<14} {result.score:.2f}")
    print(NEXT_STEPS)
