# QGIS and the libraries, for the demo and the tests. tools/run.py installs it.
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
  - imbalanced-learn
  - libpysal
  - pyogrio
  - pytest
  - pytest-xdist
  - pip
  - pip:
      - pytest-qgis
      - pygeoda
