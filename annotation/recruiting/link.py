"""A plain link: for anyone who has it, or for any platform that adds its participant's id."""

from collections.abc import Mapping

from annotation.models import Campaign, Rater
from annotation.recruiting.base import Arrival, Exit, Platform, Refusal
from annotation.rules import Rules


class Link(Platform):
    def claimed_id(self, rules: Rules, query: Mapping[str, str]) -> str:
        return query.get(rules.recruit.id_parameter or "", "").strip()

    def admit(self, campaign: Campaign, query: Mapping[str, str], browser_id: str) -> Arrival:
        if not campaign.rules.recruit.id_parameter:
            return Arrival(browser_id, proven=True)
        claimed = self.claimed_id(campaign.rules, query)
        if not 0 < len(claimed) <= 200 or not claimed.isprintable():
            raise Refusal(
                "This link lacks your id", "Please open the study from the site that sent you here."
            )
        return Arrival(claimed)

    def exit_for(self, rater: Rater) -> Exit:
        recruit = rater.campaign.rules.recruit
        if not rater.leased:
            return Exit()
        return Exit(recruit.completion_code or rater.code, recruit.return_url or "")


PLATFORM = Link()
