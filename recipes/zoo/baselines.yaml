name: "{architecture}_shrec28"
extends: zoo/_distilled
matrix:
  architecture:
    st_gcn:
      description: ST-GCN at 32 frames with AdamW, distilled from hp_gcn_plain_shrec28. Either hand.
      model: {architecture: st_gcn, arguments: {dropout: [0.1, 0.3]}}
      training: {epochs: 25}
    hg_gcn:
      description: HG-GCN at 32 frames with AdamW, distilled from hp_gcn_plain_shrec28. Either hand. It reads metres.
      model: {architecture: hg_gcn, standardize: false, arguments: {dropout: [0.05, 0.3]}}
      training: {epochs: 45}
    td_gcn:
      description: TD-GCN's joint stream, at 32 frames with AdamW, distilled from hp_gcn_plain_shrec28. Either hand.
      model: {architecture: td_gcn}
