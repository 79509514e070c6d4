extends: finetune/default
description: A new head on a frozen network, trained on its owner's clips.
scope: head
training: {learning_rate: 0.02}
