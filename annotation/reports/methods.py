"""The report's methods section, from what really happened."""

from collections import Counter

from django.db.models import Max, Min

from annotation.models import Assignment, Campaign, Item, Rater, Reply
from annotation.money import format_money
from annotation.pay import describe_item_time
from annotation.presentation.methods import Methods
from annotation.redaction import settings_without_folders
from annotation.reports.spend import campaign_spend


def campaign_methods(campaign: Campaign) -> Methods:
    facts = _protocol(campaign) | _raters(campaign) | _pay(campaign)
    return Methods(
        task=campaign.rules.task,
        questions=campaign.rules.all_questions,
        facts={label: text for label, text in facts.items() if text},
        bots={
            bot.name: settings_without_folders(bot.stored_settings or _settings_of_replies(bot.pk))
            for bot in campaign.bots.all()
        },
    )


def _settings_of_replies(bot_id: int) -> dict[str, object]:
    """For a bot that came with a source: the settings that made its replies there."""
    settings = Reply.objects.filter(bot=bot_id).values_list("settings", flat=True).first() or {}
    return {key: value for key, value in settings.items() if key != "seed"}


def _protocol(campaign: Campaign) -> dict[str, str]:
    rules = campaign.rules
    examples = Counter(campaign.items.filter(bot=None).values_list("kind", flat=True))
    done = Assignment.objects.filter(rater__campaign=campaign, state=Assignment.State.SUBMITTED)
    first, last = done.aggregate(Min("ended_at"), Max("ended_at")).values()
    screening = [kind for kind in (Item.Kind.TUTORIAL, Item.Kind.QUALIFICATION) if examples[kind]]
    checks = rules.checks
    return {
        "Dates": f"{first:%Y-%m-%d} to {last:%Y-%m-%d}" if first else "",
        "Contexts": f"{contexts:,}" if (contexts := campaign.contexts.count()) else "",
        "Raters per item": str(campaign.task.labels_per_item(rules)),
        "Items per rater": f"at most {rules.items_per_rater:,}",
        "Stopping rule": rules.stop + (f", with a margin of {rules.margin:g} points" if rules.margin else ""),
        "Screening": " and ".join(screening) or "none",
        "Checks": f"{checks.gold:.0%} gold items and {checks.attention} attention checks per rater"
        if checks.gold or checks.attention
        else "none",
        "Consent": f"version {rules.consent_version}",
    }


def _raters(campaign: Campaign) -> dict[str, str]:
    raters = list(campaign.raters.exclude(consented_at=None))
    failed = sum(rater.outcome == Rater.Outcome.SCREENED_OUT for rater in raters)
    reasons = Counter(rater.exclusion_reason for rater in raters if rater.exclusion_reason)
    who = "simulated raters" if campaign.rules.simulated else "people"
    return {
        "Recruitment": f"{len(raters):,} {who} consented, through {campaign.rules.recruit.platform}; "
        f"{sum(bool(rater.submitted) for rater in raters):,} gave labels and {failed:,} failed the test",
        "Excluded raters": "; ".join(f"{count} ({reason})" for reason, count in reasons.items()) or "none",
        "Erased raters": f"{erased:,}" if (erased := sum(bool(rater.erased_at) for rater in raters)) else "",
    }


def _pay(campaign: Campaign) -> dict[str, str]:
    if not (spend := campaign_spend(campaign)):
        return {"Pay": "none recorded"}
    hourly = format_money(spend.hourly, spend.currency)
    text = f"{hourly} an hour; {describe_item_time(campaign.rules, campaign.task.noun)}"
    if spend.effective_hourly is not None:
        text += f"; the median rater earned {format_money(spend.effective_hourly, spend.currency)} an hour"
    return {"Pay": text}
