import pytest

pytest.register_assert_rewrite(
    *(f"tests.stateful.{name}" for name in ("raters", "researchers", "money", "on_prolific", "finishing"))
)
