# HG-GCN's table 6, first and last row, read literally: Eq. 2's block with Fig. 2's 3 x 1 kernel, the angles as
# printed, and the shifting that section 2.3 lists. How far to shift is our choice.
name: "hg_gcn_shrec14_literal{row}"
extends: paper/hg_gcn_shrec14
description: HG-GCN with the block that its paper's equations show.
model: {arguments: {plain: true, kernel_size: 3, half_turn: true}}
augmentation: {shift: 0.1}
matrix:
  row:
    "": {}
    _baseline: {model: {arguments: {added_edges: [], coordinates: [world], relative: false}}}
