"""The parameters that the algorithms which learn a target share."""

from __future__ import annotations

from qgis.core import Qgis, QgsProcessingAlgorithm

from . import params, raster_params


def add_training_data(algorithm: QgsProcessingAlgorithm, *, numbers: bool, rasters_are_rare: bool) -> None:
    params.add_layer(algorithm, help="Features whose target is known. Those with an empty one are predicted too.")
    params.add_fields(
        algorithm,
        "TARGET",
        "Field with the number to predict" if numbers else "Field with the classes to predict",
        several=False,
        help=f"{'Any number' if numbers else 'Text, whole numbers or booleans'}. Leave it empty for the features that "
        "you want predicted.",
    )
    params.add_fields(
        algorithm,
        "FIELDS",
        "Numbers to predict from",
        optional=True,
        help="Measurements such as income or height. Numbers kept as text are read as numbers.",
    )
    params.add_fields(
        algorithm,
        "CATEGORY_FIELDS",
        "Categories to predict from",
        optional=True,
        help="Fields of any type that name a kind, such as land use.",
    )
    raster_params.add_predictors(algorithm, rare=rasters_are_rare)
    params.add_directions(algorithm)
    params.add_layer(
        algorithm,
        "TO_PREDICT",
        "Second layer to predict",
        optional=True,
        help="Further features, with the same fields to predict from, in any CRS.",
    )


def add_balance(algorithm: QgsProcessingAlgorithm, how: str = "") -> None:
    params.add_choice(
        algorithm,
        "BALANCE",
        "Oversampling of rare classes",
        ["None", "Random copies", "SMOTE (blends of similar features)"],
        rare=True,
        help="Finds more of a rare class, at some cost in overall accuracy. The probabilities are corrected back to "
        f"the real shares. {how}".strip(),
    )
    params.add_number(
        algorithm,
        "BALANCE_RATIO",
        "Oversample up to this share of the largest class",
        default=1,
        high=1,
        rare=True,
        help="1 makes all classes equally large. A class that is large enough already is left alone.",
    )


def add_validation(algorithm: QgsProcessingAlgorithm, default: int) -> None:
    params.add_choice(
        algorithm,
        "VALIDATION",
        "Validation",
        ["Spatial blocks", "Random folds", "Random hold-out", "None", "Matched to the features to predict"],
        default=default,
        rare=True,
        help="Which features are hidden from the model to score it. Spatial blocks show how it would do in a new "
        "area, and matched folds how it does on the features to predict. "
        "The final model always learns from all of them.",
    )
    params.add_number(
        algorithm,
        "FOLDS",
        "Number of blocks or folds",
        default=5,
        low=2,
        high=100,
        whole=True,
        rare=True,
        help="Each is held out in turn.",
    )
    params.add_number(
        algorithm,
        "TEST_SIZE",
        "Share to hold out",
        default=0.2,
        high=1,
        rare=True,
        help="For a random hold-out: the share of the features that is hidden.",
    )


def add_class_settings(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_text(
        algorithm,
        "POSITIVE_CLASS",
        "Positive class",
        help="With two classes, the one that is modelled. If empty: the yes or the higher, or "
        "else a clearly rarer one.",
    )
    params.add_number(
        algorithm,
        "CUTOFF",
        "Probability from which the positive class is predicted",
        high=1,
        rare=True,
        help="For two classes. If not set, a half, unless a rare class would then all but never be predicted: about "
        "as many are then predicted as there are.",
    )
    add_style(algorithm, ["Predicted class", "Probability", "Right or wrong"])
    add_class_scores(algorithm)
    params.add_figures(algorithm, CUTOFF="Cutoff, with two classes")


def add_number_settings(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_number(
        algorithm,
        "COVERAGE",
        "Share of the true values that the intervals hold",
        default=0.9,
        low=0.5,
        high=0.999,
        rare=True,
        help="At 0.9, nine in ten true values lie between pred_low and pred_high.",
    )
    add_style(algorithm, ["Predicted number", "Width of the interval", "Error"])
    add_number_scores(algorithm)


def add_outputs(algorithm: QgsProcessingAlgorithm) -> None:
    raster_params.add_grid(algorithm)
    add_trust_units(algorithm)
    params.add_seed(algorithm)
    params.add_no_data(algorithm)
    params.add_outputs(algorithm, "Predictions")
    params.add_extra_output(
        algorithm,
        "PREDICTED",
        "Predictions for the second layer",
        kind=Qgis.ProcessingSourceType.VectorAnyGeometry,
        by_default=True,
        help="Every feature of the second layer, if there is one, with the results.",
    )
    raster_params.add_surface(algorithm)
    params.add_model_output(algorithm)


def add_trust_units(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_flag(
        algorithm,
        "TRUST_UNITS",
        "Trust that the fields to predict from are in the training units",
        default=False,
        help="Otherwise the run stops where a field seems to be rescaled, such as fractions for per cent.",
    )


def add_style(algorithm: QgsProcessingAlgorithm, options: list[str]) -> None:
    params.add_choice(
        algorithm,
        "STYLE",
        "Colour the map by",
        options,
        rare=True,
        help="What is predicted, how sure that is, or how it compares with the truth.",
    )


def add_class_scores(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_figures(
        algorithm, ACCURACY="Accuracy", BALANCED_ACCURACY="Balanced accuracy", AUC="Area under the ROC curve"
    )


def add_number_scores(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_figures(algorithm, RMSE="Root mean square error", MAE="Mean absolute error", R2="R²")


def add_multiclass(algorithm: QgsProcessingAlgorithm, default: int) -> None:
    params.add_choice(
        algorithm,
        "MULTICLASS",
        "Several classes",
        ["One model for all (softmax)", "Each class against the rest"],
        default=default,
        rare=True,
        help="How more than two classes are modelled. Softmax is better at classes that lie between others.",
    )
