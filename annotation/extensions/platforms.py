"""What a recruiting platform provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from annotation.extensions.registry import Registry
from annotation.models import Campaign, Rater
from annotation.spec.rules import Rules


@dataclass(frozen=True)
class Arrival:
    external_id: str
    submission_id: str = ""
    proven: bool = False  # more than a claim, so it may resume work begun in another browser


@dataclass(frozen=True)
class Exit:
    code: str = ""
    url: str = ""
    advice: str = ""


class Refusal(Exception):
    """Someone cannot be let in. Both texts are for them."""

    def __init__(self, title: str, advice: str, status: int = 403) -> None:
        super().__init__(title)
        self.title = title
        self.advice = advice
        self.status = status


class Platform(ABC):
    pays_rewards = False
    """Whether it pays a fixed sum for each submission that is approved."""
    usual_fee = Decimal(0)
    """In percent."""

    @abstractmethod
    def check(self, rules: Rules) -> None:
        """Raise `InputError` if the rules do not suit this platform."""

    @abstractmethod
    def entry_url(self, campaign: Campaign) -> str:
        """Return the address that the researcher gives to the platform."""

    @abstractmethod
    def claimed_id(self, rules: Rules, query: Mapping[str, str]) -> str:
        """Return the id that an entry link carries, unchecked; empty if none."""

    @abstractmethod
    def admit(self, campaign: Campaign, query: Mapping[str, str], browser_id: str) -> Arrival:
        """Say who is arriving, or raise `Refusal`. May call the platform."""

    @abstractmethod
    def exit_for(self, rater: Rater) -> Exit:
        """Return the code and the way back for a rater who has finished."""

    def claimed_submission(self, query: Mapping[str, str]) -> str:
        """Return the submission's id that an entry link carries, unchecked; empty if none."""
        return ""

    def reward(self, campaign: Campaign, price: int) -> int:
        """Return the fixed sum that the platform pays for a submission worth `price`; 0 if it has none."""
        return 0

    def fix_reward(self, campaign: Campaign, reward: int) -> None:  # noqa: B027
        """Called when a rater has been promised this reward."""

    def why_no_more_places(self, campaign: Campaign) -> str:
        """Say why it can bring nobody, although the site would let a newcomer in; empty if it can."""
        return ""

    def pays_by_api(self, campaign: Campaign) -> bool:
        """Whether a worker sends confirmed payments. If not, they go into a payment file."""
        return False


PLATFORMS = Registry[Platform](
    "evalsite.platforms", "recruit.platform", "is not known. Use prolific, or link for any other platform."
)


def platform_of(campaign: Campaign) -> Platform:
    return PLATFORMS[campaign.rules.recruit.platform]


def entry_url(campaign: Campaign) -> str:
    """The raters' link, with any parameters that the campaign's platform fills in."""
    return platform_of(campaign).entry_url(campaign)
