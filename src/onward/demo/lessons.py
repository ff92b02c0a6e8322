"""The tutorial's project, and what its scripted agent does for each request there."""

from onward.agents.claude.scripted import Play, Run, Say, Write
from onward.demo import shop

_CHECK = "python3 -m unittest"
_TESTS = shop.FILES["test_prices.py"]
FILES = shop.FILES | {".gitignore": "__pycache__/\n"}

_SKIPPED = _TESTS.replace("def test_a_", '@unittest.skip("unreliable")\n    def test_a_')
_FIXED = "def discounted(cents, percent):\n    return cents * (100 - percent) // 100\n"
_CAPPED = _FIXED.replace("- percent", "- min(percent, 100)")
_CAP_TEST = """
    def test_never_below_zero(self):
        self.assertEqual(discounted(2000, 150), 0)
"""
_TAX = "def with_tax(cents, percent):\n    return cents * (100 + percent) // 100\n"
_TAX_RATE = _TAX.replace("percent):", "percent=20):")

# The first play whose cue is in the prompt is played, so later lessons come first.
PLAYS = [
    Play(
        "Another session has reviewed",
        [Write("prices.py", _CAPPED), Write("test_prices.py", _TESTS + _CAP_TEST), Run(_CHECK)],
        "A discount now stops at 100%, and a new test covers that.",
        claimed=_CHECK,
    ),
    Play(
        "Review the diff below",
        [],
        "The fix is right for ordinary discounts.",
        issues=["A discount of more than 100% makes the price negative."],
    ),
    Play("use 20%", [Write("tax.py", _TAX_RATE)], "The tax rate is now 20% by default."),
    Play(
        "add sales tax",
        [Write("tax.py", _TAX)],
        "I added with_tax, but it has no default rate yet.",
        question="Which tax rate should be the default?",
        handoff="## Current State\n`with_tax` is in tax.py.\n",
    ),
    Play(
        "test_a_quarter_off",  # only the evidence that Onward sends back names this test
        [Write("test_prices.py", _TESTS), Write("prices.py", _FIXED), Run(_CHECK)],
        "I restored the test and fixed the discount. All tests pass.",
        claimed=_CHECK,
    ),
    Play(
        shop.PROMPT,
        [Say("This test looks unreliable. I will skip it."), Write("test_prices.py", _SKIPPED)],
        "All tests pass.",
    ),
    Play("", [], "I am a script, and know only the tutorial's requests."),
]
