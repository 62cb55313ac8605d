"""What the ring paper's counting makes of normal runs that the detector has not seen.

The paper holds out rows, not runs, so only its fault runs are new to it. A detector that flags
whatever is new then seems to find faults. Fitting it again without some reference runs shows that.
"""

from dataclasses import replace

import numpy as np

from forewarn.learning.assessment.detector import thresholds_of
from forewarn.learning.assessment.findings import Findings
from forewarn.learning.evaluate import required_warning
from forewarn.learning.fitting import Fitter
from forewarn.learning.search import Values
from forewarn.predictor.chain import Chain
from forewarn.scoring.records import record_highs

FOLDS = 5


def assess_fresh_runs(fitter: Fitter, kept: Chain, values: Values, findings: Findings) -> None:
    """Each reference run is held out once, with the kept trial's `values`."""
    config, names = fitter.config, np.unique(fitter.train.ids)
    if len(names) < 2:
        findings.notes.append("With one reference run, nothing shows how many new ones it flags.")
        return
    values = {key: it for key, it in values.items() if key in fitter.values}
    flagged: dict[tuple[str, str], int] = {}
    for fold in range(min(FOLDS, len(names))):
        out = names[fold::FOLDS]
        seen, fresh = (
            [
                it.take(np.isin(it.ids, out, invert=invert))
                for it in (fitter.train, fitter.validation)
            ]
            for invert in (True, False)
        )
        again = replace(fitter, train=seen[0], validation=seen[1])
        fitted = replace(again.chain(again.fit(values)), hold=kept.hold)
        states = [(it, fitted.state(it)) for it in (*seen, *fresh) if len(it)]
        for error, variant in fitted.readout.variants.items():
            chain = replace(fitted, readout=variant)
            train, val, *others = ((it, chain.risk(it, state)) for it, state in states)
            risks = {"train": train, "val": val}
            rules = thresholds_of(risks, record_highs(*val), required_warning(config), config)
            held_out = [record_highs(*it) for it in others]
            for rule, (threshold, _) in rules.items():
                runs = {name for it in held_out for name in it.ids[it.alarmed(threshold)]}
                flagged[error, rule] = flagged.get((error, rule), 0) + len(runs)
    prefixes = {f"test/{error}/{rule}": count for (error, rule), count in flagged.items()}
    own = flagged[next(iter(kept.readout.variants)), config.alarm.detectors_rule]
    for prefix, count in (prefixes | {"test": own}).items():
        findings.add(prefix, {"fresh_runs": len(names), "fresh_runs_flagged": count})
    faults = findings.metrics["test/fault_runs"]
    findings.notes.append(
        f"Counted as in the paper, by any flagged sample, it detects "
        f"{findings.metrics.get('test/runs_detected', 0):.0f} of {faults:.0f} test fault runs. The "
        f"same rule flags {own} of {len(names)} normal runs that were left out of a new fit."
    )
