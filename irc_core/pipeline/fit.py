"""Step 2: fit one property group's corrections at the profiles."""

from threading import Semaphore
from typing import Any

from irc_core.pipeline.evidence import errors, gathering
from irc_core.pipeline.problem import build_problem, sampling_period, source_columns
from irc_core.pipeline.run import MODEL, OUTCOME, Run
from irc_core.store.packing import pack
from irc_core.store.storage import to_json

# Each fit uses every core, and a second fills its gaps. More would only take memory.
_FITS_AT_ONCE = Semaphore(2)


def fit(store: str, run_name: str, group: str) -> None:
    run = Run.open(store, run_name)
    if run.store.storage.exists(run.group_key(group, OUTCOME)):
        return
    outcome: dict[str, dict[str, Any]] = {}
    for name in run.plan.groups[group].properties:
        run.weighted_zarr(name).create(run.store.properties[name], run.store.manifest.properties[name].layers)
        outcome[name] = {"profiles": 0, "sampling_period": None, "kept_prior": {}, "evidence": {}}
    if run.version > 0:
        with _FITS_AT_ONCE:
            outcome = _fit_and_assess(run, group)
    run.store.storage.write_once(run.group_key(group, OUTCOME), to_json(outcome))


def _fit_and_assess(run: Run, group: str) -> dict[str, dict[str, Any]]:
    from irc_core.correction.methods import fit_correction

    names, table = run.plan.groups[group].properties, run.profiles(group)
    problem = build_problem(run.store, table, names, run.extract)
    correction, held_out = fit_correction(problem, run.plan.settings.correction)
    run.store.storage.write_once(run.group_key(group, MODEL), pack(correction.to_arrays()))
    findings = gathering.assess(run, group, problem, held_out)
    errors.record_errors(run, group, problem, held_out)
    outcome = {}
    for name in names:
        measured = table[table[source_columns(table, [name])].notna().any(axis=1)]
        period = sampling_period(measured)
        outcome[name] = {
            "profiles": measured["profile_id"].nunique(),
            "sampling_period": period and [moment.date().isoformat() for moment in period],
            "kept_prior": {
                problem.layers[name][index].label: why for index, why in correction.kept_prior.get(name, {}).items()
            },
            "evidence": findings.get(name, {}),
        }
    return outcome
