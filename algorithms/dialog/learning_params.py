"""The parameters that the algorithms which learn a target share."""

from __future__ import annotations

from qgis.core import QgsProcessingAlgorithm

from . import params


def add_training_data(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_layer(algorithm, help="Features whose class is known. Those with an empty class are predicted too.")
    params.add_fields(
        algorithm,
        "TARGET",
        "Field with the classes to predict",
        several=False,
        help="Text, whole numbers or booleans. Leave it empty for the features that you want predicted.",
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
        help="Fields of any type that name a kind, such as land use. Each value gets its own term.",
    )
    params.add_directions(algorithm)


def add_balance(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_choice(
        algorithm,
        "BALANCE",
        "Oversampling of rare classes",
        ["None", "Random copies", "SMOTE (blends of similar features)"],
        rare=True,
        help="Finds more of a rare class, at some cost in overall accuracy. The probabilities are corrected back to "
        "the real shares.",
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


def add_validation_and_outputs(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_choice(
        algorithm,
        "VALIDATION",
        "Validation",
        ["Spatial blocks", "Random folds", "Random hold-out", "None", "Matched to the features to predict"],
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
        help="For a random hold-out: the share of each class that is hidden.",
    )
    params.add_text(
        algorithm,
        "POSITIVE_CLASS",
        "Positive class",
        help="With two classes, the one that the coefficients describe. If empty: the yes or the higher, or "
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
    add_style(algorithm)
    params.add_scale(algorithm)
    params.add_seed(algorithm)
    params.add_no_data(algorithm)
    params.add_outputs(algorithm, "Predictions")
    params.add_model_output(algorithm)
    params.add_extra_output(
        algorithm, "COEFFICIENTS", "Coefficients", help="A table with each term's estimate, standard error, z and p."
    )
    params.add_extra_output(
        algorithm, "FIT", "Fit statistics", help="A table with each model's deviance, AIC, BIC and D²."
    )
    add_scores(algorithm)
    params.add_figures(algorithm, CUTOFF="Cutoff, with two classes")


def add_style(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_choice(
        algorithm,
        "STYLE",
        "Colour the map by",
        ["Predicted class", "Probability", "Right or wrong"],
        rare=True,
        help="The probability is that of the positive one of two classes, and otherwise that of the predicted class.",
    )


def add_scores(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_figures(
        algorithm, ACCURACY="Accuracy", BALANCED_ACCURACY="Balanced accuracy", AUC="Area under the ROC curve"
    )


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
