from decimal import Decimal

import pytest
from pydantic import ValidationError

from annotation.pay.rule import Cost, Terms, estimate_cost, pay_warnings
from annotation.spec.money import format_money, to_major, with_fee
from annotation.spec.rules import Rules


def rules(currency="GBP", hourly="9", **keys):
    return Rules(name="pilot", task="static", pay={"currency": currency, "hourly": hourly}, **keys)


@pytest.mark.parametrize(
    ("currency", "hourly", "amount", "in_a_file", "shown"),
    [
        ("gbp", "9", 405, "4.05", "£4.05"),
        ("JPY", "1500", 675, "675", "JP¥675"),
        ("KWD", "4", 1800, "1.800", "1.800"),
    ],
)
def test_amounts_are_in_each_currencys_own_minor_unit(currency, hourly, amount, in_a_file, shown):
    terms = Terms.of(rules(currency, hourly))
    assert terms.price(100) == amount  # 27 minutes
    assert str(to_major(amount, terms.currency)) == in_a_file
    assert format_money(amount, terms.currency).endswith(shown)


def test_an_unknown_currency_is_refused():
    with pytest.raises(ValidationError, match="not a currency"):
        rules("POUNDS")


def test_pay_and_fee_round_up():
    assert Terms.of(rules()).price(1) == 34  # 33.75
    assert with_fee(100, Decimal("33.3")) == 134


def test_an_estimate_has_each_raters_start_the_checks_and_the_fee():
    assert estimate_cost(rules(), 1_000) == Cost(10, 4.5, 4_050, 4_050)
    assert estimate_cost(rules(recruit={"platform": "prolific"}), 1_000).total == 5_790
    assert estimate_cost(rules(checks=True), 880) == Cost(10, 4.5, 4_050, 4_050)
    assert estimate_cost(Rules(name="free", task="static"), 1_000) == Cost(10, 4.5, None, None)


def test_a_rate_below_the_minimum_gets_a_warning():
    assert pay_warnings(rules(hourly="6")) == []
    assert "£5.99 an hour, which is below" in pay_warnings(rules(hourly="5.99"))[0]
