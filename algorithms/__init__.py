"""The Processing algorithms."""

from .apply_model import ApplyModel
from .boost_classify import BoostClassify
from .boost_regress import BoostRegress
from .build_weights import BuildWeights
from .kmeans_cluster import KMeansCluster
from .local_moran import LocalMoran
from .logistic_regression import LogisticRegression
from .predict_surface import PredictSurface
from .presence_only import PresenceOnly
from .sar_classify import SarClassify
from .slx_classify import SlxClassify
from .spatial_lag import SpatialLag
from .spatial_lof import SpatialLof
from .spatial_outliers import SpatialOutliers
from .spatial_regions import SpatialRegions
from .variogram_cloud import VariogramCloud

ALGORITHMS = (
    BoostClassify,
    BoostRegress,
    PresenceOnly,
    PredictSurface,
    SlxClassify,
    LogisticRegression,
    SarClassify,
    ApplyModel,
    KMeansCluster,
    SpatialRegions,
    SpatialLof,
    SpatialOutliers,
    VariogramCloud,
    LocalMoran,
    SpatialLag,
    BuildWeights,
)
