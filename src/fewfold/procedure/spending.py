"""A limit on what the panel may cost: what it needs, what it refuses, and which lower ones to try.

This is the user's --budget. The `Budget` of budget.py is one of computing time.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fewfold.data.notice import Notice
from fewfold.data.prices import Purse
from fewfold.data.task import Task
from fewfold.errors import InputError, counted, quoted
from fewfold.learners.base import Learner
from fewfold.procedure.budget import Budget, note
from fewfold.selection import SELECTORS
from fewfold.selection.base import Selector

# The curve tries these shares of the money; or, with so few bundles, every sum of their costs.
_SHARES, _FEW_BUNDLES = (1 / 8, 1 / 4, 1 / 2, 3 / 4), 3
MOST_LOWER_BUDGETS = 6


def money(amount: float) -> str:
    """A cost in the user's own unit."""
    return f"{amount:,.12g}"


def purse_for(task: Task, budget: float) -> Purse:
    """What is left for selection. Refuses a budget that is undefined here, or buys nothing."""
    prices, names = task.prices, task.table.schema.names
    if prices is None:
        raise InputError(
            "--budget needs to know what the features cost. Pass --feature-info FILE, a table "
            'with the columns "feature" and "cost", and "bundle" for those paid together.'
        )
    if len(unpriced := prices.unpriced):
        raise InputError(
            f"--budget needs every feature's cost, and --feature-info gives none for "
            f"{counted(len(unpriced), 'feature')}: {quoted(names[j] for j in unpriced)}. Give each "
            "a cost (0 if it is free) or a bundle that has one, or leave it out with --drop."
        )
    purse = prices.within(budget, task.keep)
    if purse.money < 0:
        raise InputError(
            f"the features of --keep cost {money(prices.total(task.keep))}, more than --budget "
            f"{budget:.12g} allows. They are paid first, so raise the budget or keep fewer."
        )
    if not purse.affordable.any():
        raise InputError(
            f"--budget {budget:.12g} pays for no feature: the cheapest costs "
            f"{money(prices.costs.min())}. Raise the budget."
        )
    return purse


def weighing_costs(pairs: Sequence[tuple[Selector, Learner]]) -> list[tuple[Selector, Learner]]:
    """The default pairs, with forward selection for each selector that is blind to cost."""
    own = ((s if s.weighs_costs else SELECTORS["forward-ridge"], learner) for s, learner in pairs)
    return list(dict.fromkeys(own))


def refuse_blind(task: Task, pairs: Sequence[tuple[Selector, Learner]], budget: float) -> None:
    """Refuse any selector that does not declare that it weighs costs."""
    able = [n for n, s in SELECTORS.items() if s.weighs_costs and task.target.kind in s.kinds]
    remedy = f"Pass --select {' or '.join(n for n in able if n != 'none')}, or leave out --select."
    if refused := [selector.name for selector, _ in pairs if not selector.weighs_costs]:
        raise InputError(
            f'the selector "{refused[0]}" cannot weigh the costs of --budget. {remedy}'
        )
    whole = task.prices.total() if task.prices else 0.0
    if all(selector.name == "none" for selector, _ in pairs) and whole > budget * (1 + 1e-12):
        raise InputError(
            f"--select none uses all features, which cost {money(whole)}, more than --budget "
            f"{budget:.12g} allows. {remedy}"
        )


def screen_notices(computing: Budget, budget: float | None) -> tuple[Notice, ...]:
    if budget is None or computing.width is None:
        return ()
    message = (
        "the screen of features passed over those that the budget could not pay for, and shared "
        "its places with those that were best for their cost, and the best of each bundle."
    )
    return (note("screened", message),)


def lower_budgets(task: Task, budget: float) -> list[float]:
    """The budgets below this one that the cost curve tries, ascending. Some panel costs each."""
    assert task.prices is not None
    purse, kept = task.prices.within(budget, task.keep), task.prices.total(task.keep)
    costs = purse.prices.costs
    costs = np.sort(costs[(costs > 0) & (costs <= purse.money)])[::-1]
    if len(costs) <= _FEW_BUNDLES:
        sums = [sum(some) for n in range(len(costs)) for some in combinations(costs, n + 1)]
        sums = [total for total in sums if total <= purse.money]
        # A budget that pays for the same panels as the study's would only repeat it.
        sums = [total for total in sums if total < max(sums) * (1 - 1e-9)]
    else:
        shares = (share * min(purse.money, costs.sum()) for share in _SHARES)
        sums = [total for total in (_spent(costs.tolist(), share) for share in shares) if total]
    free = (purse.prices.costs[purse.prices.bundle] == 0).sum() > len(task.keep)
    levels = {
        float(f"{kept + total:.13g}") for total in [*sums, *[0.0] * int(free and len(costs) > 0)]
    }
    return sorted(levels)[-MOST_LOWER_BUDGETS:]


def _spent(descending: list[float], most: float) -> float:
    total = 0.0
    for cost in descending:
        total += cost * (total + cost <= most)
    return total
