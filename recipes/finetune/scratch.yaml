extends: finetune/default
description: Trained from random weights on its owner's clips, to show what pretraining adds.
scope: scratch
