# HG-GCN's table 6. Its last row is paper/hg_gcn_shrec14 itself.
name: "hg_gcn_shrec14_{row}"
extends: paper/hg_gcn_shrec14
description: HG-GCN with some of its additions, in its paper's setting.
matrix:
  row:
    baseline: {model: {arguments: {added_edges: [], coordinates: [world], relative: false}}}
    edges: {model: {arguments: {coordinates: [world], relative: false}}}
    edges_relative: {model: {arguments: {coordinates: [world]}}}
    edges_conversion: {model: {arguments: {relative: false}}}
