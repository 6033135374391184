"""Methods that describe a layer: lags and hot spots, each with its report."""
