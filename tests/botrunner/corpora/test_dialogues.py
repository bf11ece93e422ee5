import gzip
import json

import pytest

from botrunner.corpora.counselchat import mine_reflection
from botrunner.corpora.dialogues import read_dialogues
from botrunner.corpora.filters import MeenaFilter
from botrunner.corpora.glove import read_glove
from botrunner.corpora.threads import Message, Thread, dialogue, hold_out, pairs_of, split_pairs
from botrunner.errors import InputError
from tests.shared_data import shared_file

CHATS = [["Hi!", "I'll have a café, then.", "Good."], ["Is it far?", "No."]]
PAIRS = [(("Hi!",), CHATS[0][1]), (("Hi!", CHATS[0][1]), "Good."), (("Is it far?",), "No.")]


def json_lines(*rows):
    return "\n".join(map(json.dumps, rows))


CORNELL_LINES = """L2 +++$+++ u1 +++$+++ m0 +++$+++ BO +++$+++ I'll have a <u>café</u>,  then.
L1 +++$+++ u0 +++$+++ m0 +++$+++ AL +++$+++ Hi!
L3 +++$+++ u0 +++$+++ m0 +++$+++ AL +++$+++ Good.
L8 +++$+++ u0 +++$+++ m0 +++$+++ AL +++$+++ Is it far?
L9 +++$+++ u1 +++$+++ m0 +++$+++ BO +++$+++ No.
"""
CORNELL_CONVERSATIONS = """u0 +++$+++ u1 +++$+++ m0 +++$+++ ['L1', 'L2', 'L3']
u0 +++$+++ u1 +++$+++ m0 +++$+++ ['L8', 'L9']
"""
LAYOUTS = {
    "turns": {"a.jsonl": json_lines(*({"turns": chat} for chat in CHATS))},
    "messages": {
        "a.jsonl": json_lines(*({"messages": [{"role": "user", "content": t} for t in c]} for c in CHATS))
    },
    "text": {"a.txt": "\r\n\r\n\r\n".join("\r\n".join(chat) for chat in CHATS), "README.txt": "A\nB"},
    "dailydialog": {
        "dialogues_text.txt": "Hi ! __eou__ I ’ ll have a café , then . __eou__ Good . __eou__\n"
        "Is it far ? __eou__ No . __eou__\n",
        "dialogues_train.txt": "Is it far ? __eou__ No . __eou__\n",
        "dialogues_act.txt": "1 2 1\n2 1\n",
    },
    "cornell": {"movie_lines.txt": CORNELL_LINES, "movie_conversations.txt": CORNELL_CONVERSATIONS},
    "convokit": {
        "utterances.jsonl": json_lines(
            {"id": "c", "text": "Good.", "reply-to": "b"},
            {"id": "b", "text": CHATS[0][1], "reply-to": "a"},
            {"id": "a", "text": "Hi!", "reply-to": None},
            {"id": 1, "text": "Is it far?", "reply-to": None},
            {"id": 2, "text": "No.", "reply-to": 1},
        )
    },
}


def write(folder, files, encoding="utf-8"):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(encoding))
    return folder


def read_pairs(path, turns=7):
    return pairs_of(read_dialogues([path]), turns)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_pairs(layout, encoding, tmp_path):
    assert read_pairs(write(tmp_path, LAYOUTS[layout], encoding)) == PAIRS


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_stream_of_utterances_loses_no_pair_and_holds_out_blocks(gap, tmp_path):
    threads = read_dialogues([write(tmp_path, {"a.txt": gap.join(f"Line number {n}" for n in range(400))})])
    training, held_out = split_pairs(threads, 1)
    assert [pair.reply for pair in training + held_out] == [f"Line number {n}" for n in range(1, 400)]
    assert len(held_out) == 19


def test_stray_blank_line_in_a_stream_does_not_hold_out_half_of_it(tmp_path):
    text = "\n".join("" if number == 2000 else f"Line number {number}" for number in range(4000))
    training, held_out = split_pairs(read_dialogues([write(tmp_path, {"a.txt": text})]), 1)
    assert (len(training) + len(held_out), len(held_out)) == (3997, 197)


def test_aligned_files_pair_their_lines_and_skip_empty_sides(tmp_path):
    (tmp_path / "a.enc.gz").write_bytes(gzip.compress(b"One\n\nThree\n"))
    (tmp_path / "a.dec.gz").write_bytes(gzip.compress(b"1st\n2nd\n3rd\n\n"))
    assert read_pairs(tmp_path / "a.dec.gz") == [(("One",), "1st"), (("Three",), "3rd")]


def test_reddit_tree_gives_each_branch_its_own_ancestors(tmp_path):
    rows = [("a", "t3_x", "Root"), ("b", "t1_a", "Left"), ("c", "t1_a", "Right"), ("d", "t1_c", "Leaf")]
    rows += [("e", "t1_a", "[deleted]"), ("f", "t1_e", "Orphan")]
    text = json_lines(*({"id": name, "parent_id": parent, "body": body} for name, parent, body in rows))
    pairs = read_pairs(write(tmp_path, {"a.jsonl": text}))
    assert pairs == [(("Root",), "Left"), (("Root",), "Right"), (("Root", "Right"), "Leaf")]


def test_exchange_that_training_has_is_not_held_out():
    threads = hold_out([dialogue(["Hi", "Hello", "Bye"]), dialogue(["Hi", "Hello", "Tea?"])])
    assert split_pairs(threads, 1)[1] == [(("Hello",), "Tea?")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jsonl": '{"prompt": "Hi"}'}, "row 1: this is not a dialogue. Each row needs `turns`"),
        ({"a.jsonl": '{"turns": ["Hi"]}'}, "no turn that answers another"),
        ({"a.jsonl": '{"id": "a", "text": "Hi", "reply_to": "a"}'}, "in a circle"),
        ({"a.txt": "1 2 1\n2 1\n"}, "one utterance per line"),
        ({"a.csv": "item,answer\n1,yes\n"}, "questionText and answerText"),
        ({"a.enc": "Hi\n"}, "Put a.dec beside it"),
        ({"a.enc": "Hi\n", "a.dec": "Hello\nBye\n"}, "same line"),
        ({"movie_conversations.txt": CORNELL_CONVERSATIONS}, "Put movie_lines.txt beside it"),
        ({"movie_conversations.txt": CORNELL_CONVERSATIONS, "movie_lines.txt": "Hi"}, "line 1: Cornell's"),
        ({"movie_conversations.txt": CORNELL_CONVERSATIONS, "movie_lines.txt": ""}, "L1 is not in"),
        ({"a.png": ""}, "holds no dialogues"),
    ],
)
def test_wrong_file_is_told_the_format(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_dialogues([write(tmp_path, files)])


@pytest.mark.parametrize(
    ("answer", "reflection"),
    [
        ("Hello!To me it SOUNDS LIKE grief.It seems like more.", "To me it SOUNDS LIKE grief."),
        (f"Hello? {'x' * 49}seems like so.", f"{'x' * 49}seems like so."),
        (f"Hello? {'x' * 50}seems like so.", "Hello?"),
        ("y" * 300, "y" * 250),
    ],
)
def test_reflection_is_mined_as_published(answer, reflection):
    assert mine_reflection(answer) == reflection


def test_counselchat_keeps_its_own_split_and_loses_its_html(tmp_path):
    text = 'questionText;answerText;split\nA?;"<p>Rest&nbsp;&amp; eat</p><p>now. Ok</p>";train\n'
    text += "B?;Two.;VAL\nC?;Three.;test\n"
    threads = read_dialogues([write(tmp_path, {"a.csv": text})])
    assert split_pairs(threads, 1) == ([(("A?",), "Rest & eat now.")], [(("B?",), "Two.")])


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (Message("Yes", 0), "length"),
        (Message("word " * 129, 0), "length"),
        (Message("See https://example.com for more", 0), "url"),
        (Message("It is 12345 !!!", 0), "not_alphabetic"),
        (Message("A fine answer", 0, "HelperBot"), "bot_author"),
        (Message("Shall we walk to the shop", 0), "overlaps_parent"),
        (Message("> the park\nSomething rude", 0), "unsafe"),
    ],
)
def test_meena_drops_a_message_with_its_subtree(message, reason):
    root, sibling = Message("Shall we walk to the park?"), Message("> walk to the park\nGood idea", 0)
    sieve = MeenaFilter(lambda text: len(text.split()), unsafe={"> the park\nSomething rude"})
    threads = sieve.apply([Thread((root, message, Message("Its child", 1), sibling, Message("Come on", 3)))])
    assert pairs_of(threads, 1) == [((root.text,), "Good idea"), (("Good idea",), "Come on")]
    assert sieve.dropped == {reason: 1, "below_a_dropped_message": 1}


@pytest.mark.parametrize(("copies", "kept"), [(100, 100), (101, 0)])
def test_meena_drops_what_recurs_over_a_hundred_times(copies, kept):
    threads = [dialogue([f"Question number {number}", "Me too"]) for number in range(copies)]
    assert len(pairs_of(MeenaFilter(len).apply(threads), 1)) == kept


def test_glove_gives_the_wanted_words(tmp_path):
    (tmp_path / "g.txt").write_text('3 2\n" 1 2\n. 3 4\n. . . 5 6\ncat 7 8\n')
    vectors = read_glove(tmp_path / "g.txt", {'"', ".", "3", "dog"})
    assert {word: vector.tolist() for word, vector in vectors.items()} == {'"': [1, 2], ".": [3, 4]}


@pytest.mark.parametrize(
    "content", [b"the cat sat\n", b"the 1 2\ncat 1\n", b"the nan\n", b"PK\x03\x04\xff", b""]
)
def test_wrong_glove_file_is_told_the_format(content, tmp_path):
    (tmp_path / "g.txt").write_bytes(content)
    with pytest.raises(InputError, match="a word and its numbers per line"):
        read_glove(tmp_path / "g.txt", {"the", "cat"})


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("cornell/movie_lines.txt", 1320, 1336),
        ("dailydialog", 13_600, 13_809),
        ("counselchat/20200325_counsel_chat.csv.gz", 1950, 2129),
        ("counselchat/counselchat-data.csv.gz", 1350, 1482),
    ],
)
def test_published_corpus_keeps_nearly_all_its_pairs(name, low, high):
    """The upper counts include repeated dialogues, blank texts and CounselChat's test split."""
    assert low <= len(read_pairs(shared_file(name))) <= high
