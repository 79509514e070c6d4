# HG-GCN's table 1. The depths 6 to 10 are our choice.
name: "hg_gcn_{data}_depth{depth}"
description: HG-GCN at another depth, in its paper's setting.
matrix:
  data: {shrec14: {extends: paper/hg_gcn_shrec14}, shrec28: {extends: paper/hg_gcn_shrec28}}
  depth:
    6: {model: {arguments: {blocks: 6}}}
    7: {model: {arguments: {blocks: 7}}}
    8: {model: {arguments: {blocks: 8}}}
    9: {model: {arguments: {blocks: 9}}}
    10: {model: {arguments: {blocks: 10}}}
