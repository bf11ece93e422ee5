"""How a live chat can end, as its `chat_ending` names it. Plain Python, for use in a web request."""

COMPLETE = ("finished", "turn_limit")
BROKEN_OFF = ("abandoned", "rater_left", "bot_failed")
"""The labels given before such an end count. Raters leave bad chats, so dropping them would flatter a bot."""
REPORTED = "reported"
ENDINGS = (*COMPLETE, *BROKEN_OFF, REPORTED, "under_way")
