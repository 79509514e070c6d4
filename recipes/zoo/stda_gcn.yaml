name: "stda_gcn_shrec28_{stream}"
extends: zoo/_distilled
model: {architecture: stda_gcn}
training: {epochs: 25, cosine_epochs: 30, cooldown_epochs: 2}
matrix:
  stream:
    joint:
      description: STDA-GCN's joint stream, at 32 frames with AdamW, distilled from hp_gcn_plain_shrec28. Either hand.
    bone:
      description: >-
        STDA-GCN's bone stream, at 32 frames with AdamW, distilled from hp_gcn_plain_shrec28. Either hand. Bones do not show
        where the hand goes, so it is the weakest stream on its own.
      model: {streams: [bone], arguments: {dropout: [0.1, 0.3]}}
      training: {epochs: 15, cosine_epochs: 0, cooldown_epochs: 0}
    motion:
      description: STDA-GCN's motion stream, at 32 frames with AdamW, distilled from hp_gcn_plain_shrec28. Either hand.
      model: {streams: [motion]}
