"""docs/operators.md is what the definitions say."""

from tools.write_operator_reference import PAGE, page


def test_the_reference_is_current():
    is_current = PAGE.read_text(encoding="utf-8") == page()
    assert is_current, "Run python tools/write_operator_reference.py"
