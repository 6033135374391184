# QGIS and the libraries, for the demo, the tests and the benchmark. tools/run.py installs it.
name: spatial-learn
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44
  - sqlite>=3.46 # older ones lack a symbol that QGIS needs
  - numpy
  - scipy
  - matplotlib-base
  - shapely
  - scikit-learn
  - libpysal
  - imbalanced-learn
  - pytest
  - pip
