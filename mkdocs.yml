site_name: handgcn_zoo
site_description: Hand gesture recognition from skeletons, on Keras 3
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      toggle: {icon: material/weather-night, name: Switch to the dark palette}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: {icon: material/weather-sunny, name: Switch to the light palette}
extra_css: [style.css]
hooks: [tools/docs_hooks.py]
validation: {anchors: warn, omitted_files: warn}
not_in_nav: cards/*
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_section_style: list
            heading_level: 3
            separate_signature: true
            merge_init_into_class: true
            members_order: source
markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.superfences
  - pymdownx.highlight
  - pymdownx.arithmatex: {generic: true}
nav:
  - Quick start: index.md
  - Try it: try-it.md
  - The zoo: zoo.md
  - Guides:
      - Your own data: your-data.md
      - Fine-tuning: finetuning.md
      - Live use: live.md
      - In an application: applications.md
      - Export: export.md
      - Plots: pictures.md
  - Research:
      - A walk-through: research.md
      - Datasets: datasets.md
      - Recipes: recipes.md
      - Your own network: your-network.md
      - Ablations: ablations.md
      - Backends and GPUs: backends.md
      - Performance: performance.md
  - Architectures:
      - HP-GCN: models/hp-gcn.md
      - HP-TCN: models/hp-tcn.md
      - STDA-GCN: models/stda-gcn.md
      - TD-GCN: models/td-gcn.md
      - ST-GCN: models/st-gcn.md
      - HG-GCN: models/hg-gcn.md
  - Reference:
      - Command line: cli.md
      - Python API: api.md
      - Recipe index: recipe-index.md
      - Presets and sharing: presets.md
      - Code architecture: architecture.md
      - Credits: credits.md
