site_name: discrim
site_description: Discriminant analysis with stepwise selection and honest hit rates
theme: readthedocs
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [fenced_code, tables]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Quick start: index.md
  - Tutorial: tutorial.md
  - How to:
      - Prepare data and formulas: data.md
      - Select variables: selection.md
      - Estimate hit rates: validation.md
      - Go from a fit to a decision: decisions.md
      - Choose and describe a rule: rules.md
      - Classify spectra and omics: spectra.md
      - Write up results: reports.md
      - Plot: gallery.md
      - Save a rule: saving.md
      - Use scikit-learn: sklearn.md
      - Use Dask: dask.md
      - Come from R, SPSS, SAS or Stata: migrating.md
  - Reference:
      - Statistical methods: methods.md
      - Simulations and accuracy: simulations.md
      - The rates that we print: claims.md
      - Agreement with R: parity.md
      - Performance: performance.md
      - Limits: limits.md
      - API: api.md
  - Contributing: CONTRIBUTING.md
