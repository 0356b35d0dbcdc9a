"""Commands that import or build a prior."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli import prior_options as flags
from irc_core.errors import InputError

if TYPE_CHECKING:
    from irc_core.priors.routes.folder import MadePrior
    from irc_core.priors.routes.job import Job

commands = typer.Typer()
prior = typer.Typer(no_args_is_help=True, help="Import a published map, or make a prior from profiles.")
commands.add_typer(prior, name="prior", rich_help_panel="Priors")


class Learner(StrEnum):
    forest = "forest"
    stack = "stack"


class Split(StrEnum):
    folds = "folds"
    kennard_stone = "kennard-stone"


class BlendRule(StrEnum):
    auto = "auto"
    choose = "choose"
    weight = "weight"
    constant = "constant"


@prior.command("import")
@flags.makes_a_prior
def import_(
    source: Annotated[str, typer.Argument(metavar="SRC", help="The product's files: a folder, s3:// or https://.")],
    out: flags.Out,
    product: Annotated[
        str, typer.Option(metavar="NAME", help="soilgrids, polaris, solus, slga, openlandmap, isda, or a TOML file.")
    ],
    score_with: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Profiles to score it on.")] = None,
    *,
    job: "Job",
) -> "MadePrior":
    """Convert a published map's own files to a prior, reading only the window asked for."""
    from irc_core.priors.routes.importing import import_prior

    return import_prior(source, out, product, job, score_with or ())


@prior.command()
@flags.makes_a_prior
def build(
    files: flags.Files,
    out: flags.Out,
    covariates: flags.Covariates,
    learner: Annotated[
        Learner, typer.Option(help="A quantile forest with kriging, or also boosting, SVM, neural net and elastic net.")
    ] = Learner.forest,
    trees: flags.Trees = 200,
    categorical: flags.Categorical = None,
    depths: flags.Depths = None,
    *,
    job: "Job",
) -> "MadePrior":
    """Map the properties of profiles from covariates, by the workflow of SoilGrids 2.0."""
    from irc_core.priors.routes.building import build_prior

    layers, classes, stacked = flags.layers_from(depths), flags.listed(categorical), learner == Learner.stack
    return build_prior(files, out, covariates, job, layers=layers, categorical=classes, trees=trees, stacked=stacked)


@prior.command()
@flags.makes_a_prior
def classes(
    files: flags.Files,
    out: flags.Out,
    covariates: flags.Covariates,
    level: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column of classes; repeat it, the broadest first.")
    ] = None,
    class_properties: Annotated[
        str | None, typer.Option(metavar="FILE", help="Properties by class and depth; by default the profiles' own.")
    ] = None,
    map_units: Annotated[str | None, typer.Option(metavar="FILE", help="A raster of a survey's map units.")] = None,
    unit_classes: Annotated[str | None, typer.Option(metavar="FILE", help="The classes of each map unit.")] = None,
    prune_below: Annotated[
        float, typer.Option(metavar="SHARE", min=0, max=1, help="Drop classes under this share of the first's chance.")
    ] = 0.05,
    split: Annotated[Split, typer.Option(help="How profiles are held out for the scores.")] = Split.folds,
    trees: flags.Trees = 200,
    categorical: flags.Categorical = None,
    depths: flags.Depths = None,
    *,
    job: "Job",
) -> "MadePrior":
    """Map soil classes level by level, and give each pixel the properties of its likely classes."""
    from irc_core.priors.routes.classifying import ClassOptions, classes_prior

    if bool(map_units) != bool(unit_classes):
        raise InputError("--map-units and --unit-classes go together: the raster, and the classes of its units.")
    survey = (map_units, unit_classes) if map_units and unit_classes else None
    options = ClassOptions(flags.listed(level), class_properties, survey, prune_below, split != Split.folds, trees)
    layers = flags.layers_from(depths)
    return classes_prior(files, out, covariates, job, options, layers=layers, categorical=flags.listed(categorical))


@prior.command()
@flags.makes_a_prior
def blend(
    files: flags.Files,
    out: flags.Out,
    maps: Annotated[list[str], typer.Option("--map", metavar="SRC", help="A prior, as init reads it; two or more.")],
    rule: Annotated[BlendRule, typer.Option(help="By default, whichever held-out profiles favour.")] = BlendRule.auto,
    *,
    job: "Job",
) -> "MadePrior":
    """Combine several priors pixel by pixel, by where each agrees with profiles that none has seen."""
    from irc_core.priors.models.ensemble import RULES
    from irc_core.priors.routes.blending import blend_priors

    return blend_priors(files, out, maps, job, next((each for each in RULES if each == rule), None))
