"""Teaching a fitted model to do without any one signal. Its network stays as it is."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from forewarn.arrays import Bools, Floats
from forewarn.episodes import Episodes
from forewarn.models.sampling import sample_rows, some_of_each_class
from forewarn.predictor.chain import BATCH, Chain
from forewarn.predictor.features import Multiscale
from forewarn.predictor.stand_ins import StandIns

MOST_HELPERS = 15
MOST_SLICES = 20_000
RIDGE = 3e-3  # of each feature's variance
OFTEN = 0.1  # of the slices: the network has itself learnt to do without a signal missing so often
MOST_VALUES = 500_000  # of stable validation shots, on which the lifts are set
RISKIEST = 0.12  # of those shots, whose peaks are kept level
PROBED = 600  # slices of highest risk, which show whether a signal matters at all
SLIGHT = 0.01  # in the log odds of their risk
LARGEST_LIFT = 4.0


def with_stand_ins(chain: Chain, train: Episodes, validation: Episodes, near: float) -> Chain:
    """Slices within `near` of a disruption weigh most, since that is where a signal matters."""
    if not isinstance(chain.features, Multiscale) or len(train.signals) < 2:
        return chain
    shots = some_of_each_class(train)
    rows, _ = sample_rows(shots, MOST_SLICES, near, 0)
    vectors = np.concatenate(list(chain.vectors(shots, rows)))
    stand_ins = _regressions(vectors, ~np.isnan(shots.values[rows]))
    chain = replace(chain, features=replace(chain.features, stand_ins=stand_ins))
    return replace(chain, lifts=_lifts(chain, stand_ins, validation))


def _regressions(vectors: Floats, seen: Bools) -> StandIns:
    signals, often_missing = seen.shape[1], seen.mean(axis=0) < 1 - OFTEN
    blocks = vectors.reshape(len(vectors), -1, signals)
    means = blocks.sum(axis=0, dtype=np.float64) / np.maximum(seen.sum(axis=0), 1) * ~often_missing
    centred = ((blocks - means) * seen[:, None]).reshape(len(vectors), -1)
    products, places = centred.T @ centred, np.arange(means.size).reshape(means.shape)
    spread = np.sqrt(products.diagonal()) + 1e-30
    related = ((products / spread / spread[:, None]) ** 2).reshape(*means.shape * 2).sum((0, 2))
    np.fill_diagonal(related, -1)
    helpers = np.argsort(-related, kind="stable")[:, : min(signals - 1, MOST_HELPERS)]

    def weights(signal: int) -> Floats:
        own, known = places[:, signal], places[:, helpers[signal]].ravel()
        unseen = centred[~seen[:, signal]][:, known]
        among = products[np.ix_(known, known)] - unseen.T @ unseen
        among += np.diag(RIDGE * among.diagonal() + 1e-6)
        return np.linalg.solve(among, products[np.ix_(known, own)]) * ~often_missing[signal]

    # Rounding keeps the predictor's file short.
    return StandIns(means, helpers, np.array([weights(it) for it in range(signals)]).round(6))


def _lifts(chain: Chain, stand_ins: StandIns, validation: Episodes) -> tuple[float, ...]:
    """An estimate varies less than the signal did, so the alarm would fall quiet without these.

    Each is the factor on the odds that puts the riskiest stable shots' peaks back where they were.
    """
    shots = some_of_each_class(validation, MOST_VALUES)
    shots = shots.take(~shots.disruptive)
    vectors, absent = np.concatenate(list(chain.vectors(shots))), np.isnan(shots.values)

    def log_odds(signal: int | None, rows: slice | np.ndarray = slice(None)) -> Floats:
        own = vectors[rows].copy()
        if signal is not None:
            stand_ins(own, absent[rows] | (np.arange(absent.shape[1]) == signal))
        readout, raw = (
            chain.readout,
            np.concatenate(list(chain.outputs(np.array_split(own, len(own) // BATCH + 1)))),
        )
        state = readout.step(readout.start(raw.shape[1], chain.clocking.tick), raw)
        return logit(readout.risk(state).clip(1e-12, 1 - 1e-12))

    def level(found: Floats) -> float:
        peaks = np.sort(np.maximum.reduceat(found, shots.offsets[:-1]))
        return float(peaks[-max(int(RISKIEST * len(peaks)), 5) :].mean())

    whole = log_odds(None)
    probed, lifts = np.argsort(-whole)[:PROBED], np.ones(absent.shape[1])
    for signal in range(len(lifts)):
        if abs((log_odds(signal, probed) - whole[probed]).mean()) > SLIGHT:
            lifts[signal] = np.exp(level(whole) - level(log_odds(signal)))
    return tuple(lifts.clip(1 / LARGEST_LIFT, LARGEST_LIFT).tolist())
