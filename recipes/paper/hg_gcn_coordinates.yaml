# HG-GCN's table 2, which is measured without relative coordinates.
name: "hg_gcn_{data}_{systems}"
description: HG-GCN with some of its coordinate systems, none relative, in its paper's setting.
model: {arguments: {relative: false}}
matrix:
  data: {shrec14: {extends: paper/hg_gcn_shrec14}, shrec28: {extends: paper/hg_gcn_shrec28}}
  systems:
    world: {model: {arguments: {coordinates: [world]}}}
    spherical: {model: {arguments: {coordinates: [spherical]}}}
    image: {model: {arguments: {coordinates: [image]}}}
    polar: {model: {arguments: {coordinates: [polar]}}}
    world_spherical: {model: {arguments: {coordinates: [world, spherical]}}}
    image_polar: {model: {arguments: {coordinates: [image, polar]}}}
    all_systems: {}
