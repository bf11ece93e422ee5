"""Comparing what raters were told with what the database holds, in SQL of its own."""

from collections import Counter

WORK = """annotation_assignment a JOIN annotation_rater r ON r.id = a.rater_id
    JOIN annotation_item i ON i.id = a.item_id
    LEFT JOIN annotation_participant p ON p.assignment_id = a.id"""
LABELS = f"""SELECT r.secret_hash, a.number, j.turn, t.text, reply.text, j.question, j.answer
    FROM {WORK} JOIN annotation_judgement j ON j.assignment_id = a.id
    LEFT JOIN annotation_reply reply ON reply.id = i.reply_id
    LEFT JOIN annotation_turn t ON t.conversation_id = p.conversation_id AND t.position = j.turn"""
TURNS = f"""SELECT r.secret_hash, a.number, t.position, t.text
    FROM {WORK} JOIN annotation_turn t ON t.conversation_id = p.conversation_id WHERE t.position > 0"""
LABELS_OF_ITEMS = """SELECT campaign.name, i.taken,
      (SELECT count(*) FROM annotation_assignment WHERE item_id = i.id AND state IN ('submitted', 'late'))
    FROM annotation_item i JOIN annotation_campaign campaign ON campaign.id = i.campaign_id
    WHERE i.kind = 'work'"""
ITEMS_OF_RATERS = """SELECT campaign.name,
      (SELECT count(*) FROM annotation_assignment WHERE rater_id = r.id AND state IN ('submitted', 'late')),
      (SELECT coalesce(sum(amount), 0) FROM annotation_payment WHERE rater_id = r.id), r.earned, r.stage
    FROM annotation_rater r JOIN annotation_campaign campaign ON campaign.id = r.campaign_id"""


def audit(site, crowd, campaigns):
    """Return the figures of the run, and a count of each kind of breach, all of which should be 0."""
    labels = Counter(
        (rater, number, turn, said or reply, question, answer)
        for rater, number, turn, said, reply, question, answer in site.query(LABELS)
    )
    turns = Counter(site.query(TURNS))
    items, raters = site.query(LABELS_OF_ITEMS), site.query(ITEMS_OF_RATERS)
    wanted = {name: keys.get("raters_per_item", 1) for name, keys in campaigns.items()}
    items_wanted = sum(
        len(keys["bots"]) * (keys.get("chats_per_bot") or keys["contexts"]) for keys in campaigns.values()
    )
    breaches = {
        "answers lost": (Counter(crowd.labels) - labels).total(),
        "answers doubled or made up": (labels - Counter(crowd.labels)).total(),
        "turns lost": (Counter(crowd.turns) - turns).total(),
        "turns doubled or made up": (turns - Counter(crowd.turns)).total(),
        "items past their cap": sum(done > wanted[name] for name, _, done in items),
        "raters past their cap": sum(done > campaigns[name]["items_per_rater"] for name, done, *_ in raters),
        "places miscounted": sum(taken != done for _, taken, done in items),
        "raters owed the wrong sum": sum(
            owed != earned or (done and not owed) for _, done, owed, earned, _ in raters
        ),
        "items unfinished": items_wanted - sum(done >= wanted[name] for name, _, done in items),
        "raters unfinished": sum(bool(done) and stage != "finished" for _, done, *_, stage in raters),
    }
    endings = Counter(ending for (ending,) in site.query("SELECT ending FROM annotation_conversation"))
    figures = {
        "labels acknowledged": len(crowd.labels) // 2,
        "turns acknowledged": len(crowd.turns),
        "chats completed": endings["finished"] + endings["turn_limit"],
        "chats ended with a paid exit": endings["bot_failed"],
        "requests sent again": dict(crowd.errors),
    }
    return figures, breaches
