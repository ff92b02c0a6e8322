"""The plan that `demo --plan` plays, its project, and what the scripted agent does for each task."""

from onward.agents.claude.scripted import Play, Run, Say, Write
from onward.demo.shop import CHECK

PLAN_FILE = "checkout.md"
_PLAN = """\
# Checkout
Prices are whole cents.

## tax
- [ ] Add 20% sales tax, rounded to the nearest cent.

## shipping
- [ ] Charge 500 for shipping, and nothing from 5000 up.

## total
After: tax, shipping
- [ ] Add up an order, with tax and shipping.
"""


def _test_file(module: str, function: str, test: str, given: object, wanted: int) -> str:
    return (
        f"import unittest\n\nfrom {module} import {function}\n\n\n"
        f"class {module.title()}(unittest.TestCase):\n    def {test}(self):\n"
        f"        self.assertEqual({function}({given}), {wanted})\n"
    )


FILES = {
    ".gitignore": ".env\n",
    PLAN_FILE: _PLAN,
    "basket.py": "def subtotal(prices):\n    return sum(prices)\n",
    "test_basket.py": _test_file("basket", "subtotal", "test_two_items", [300, 699], 999),
}

_TAX_ROUNDED_DOWN = "def tax(cents):\n    return cents * 20 // 100\n"
_TAX = "def tax(cents):\n    return (cents * 20 + 50) // 100\n"
_SHIPPING = "def shipping(cents):\n    return 0 if cents >= 5000 else 500\n"
_TOTAL = """\
from basket import subtotal
from shipping import shipping
from tax import tax


def total(prices):
    cents = subtotal(prices)
    return cents + tax(cents) + shipping(cents)
"""

# The first play whose cue is in the prompt is played. Only a send-back names tax's failing test.
PLAYS = [
    Play(
        'on the task "total"',
        [
            Write("total.py", _TOTAL),
            Write("test_total.py", _test_file("total", "total", "test_an_order", [300, 699], 1699)),
        ],
        "An order's total now includes tax and shipping.",
    ),
    Play(
        'on the task "shipping"',
        [
            Write("shipping.py", _SHIPPING),
            Write("test_shipping.py", _test_file("shipping", "shipping", "test_free", 5000, 0)),
        ],
        "Shipping costs 500, and is free from 5000 up.",
    ),
    Play(
        "test_nearest_cent",
        [Say("I had not run the tests. The tax is rounded down."), Write("tax.py", _TAX), Run(CHECK)],
        "Sales tax is 20%, rounded to the nearest cent.",
        claimed=CHECK,
    ),
    Play(
        'on the task "tax"',
        [
            Write("tax.py", _TAX_ROUNDED_DOWN),
            Write("test_tax.py", _test_file("tax", "tax", "test_nearest_cent", 999, 200)),
        ],
        "Done. All tests pass.",
    ),
]
