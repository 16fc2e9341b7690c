site_name: tsdensity
site_description: Predictive densities, distributions and quantiles for time series
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {heading_level: 3, show_root_heading: true, show_root_full_path: false, show_source: false}
nav:
  - index.md
  - Worked tasks: [tasks/forecast.md, tasks/sales.md, tasks/panel.md, tasks/volatility.md, tasks/check.md,
      tasks/growth.md, tasks/short-rate.md, tasks/convergence.md]
  - Guide:
      - choosing.md
      - forecasts.md
      - backtests.md
      - plots.md
      - many-series.md
      - portfolios.md
      - saving.md
      - sktime.md
      - moving.md
  - Data: [input-files.md, time.md, datasets.md, command-line.md]
  - Methods: [auto.md, effects.md, kernel.md, dynamics.md, inference.md, theory.md, monte-carlo.md]
  - Reference: [api.md, benchmarks.md, size-and-power.md, architecture.md, changelog.md]
