import shutil

import pytest

from botrunner.corpora.cose import Riddle, read_cose
from botrunner.corpora.esnli import Inference, read_esnli
from botrunner.errors import InputError
from tests.rationales import CORPORA
from tests.shared_data import shared_file


def write_aligned(folder, split, labels="neutral\n"):
    texts = {
        "s1": "A man sings . \n",
        "s2": "He is n't sad . \n",
        "preproc1_expl_1": "sad men `` sing '' , too .",
    }
    for name, text in (texts | {"labels": labels}).items():
        (folder / f"{name}.{split}").write_text(text)


def test_both_halves_of_the_published_training_split_are_read_and_preferred(tmp_path):
    for name in ("esnli_train_1.csv", "esnli_train_2.csv", "esnli_dev.csv"):
        shutil.copy(CORPORA[1] / "esnli_train_1.csv", tmp_path / name)
    split, rows = read_esnli([tmp_path])
    assert (split, len(rows)) == ("train", 24)
    assert (rows[1].hypothesis, rows[1].label) == ("A woman is asleep.", "contradiction")


def test_without_a_training_split_the_dev_split_serves_and_is_detokenised(tmp_path):
    write_aligned(tmp_path, "dev")
    expected = Inference("A man sings.", "He isn't sad.", "neutral", 'Sad men "sing", too.')
    assert read_esnli([tmp_path]) == ("dev", [expected])


def test_the_test_split_is_never_trained_on(tmp_path):
    write_aligned(tmp_path, "test")
    with pytest.raises(InputError, match="e-SNLI is missing"):
        read_esnli([tmp_path])


def test_files_that_do_not_line_up_are_refused(tmp_path):
    write_aligned(tmp_path, "dev", labels="neutral\nneutral\n")
    with pytest.raises(InputError, match=r"labels\.dev has 2"):
        read_esnli([tmp_path])


def test_explanations_are_joined_to_questions_by_id_not_by_line():
    expected = Riddle(
        "What cuts paper?", ("scissors", "pillow", "spoon"), "scissors", "Scissors have blades."
    )
    assert read_cose(CORPORA)[0] == expected


def test_an_explanation_without_its_question_is_named(tmp_path):
    shutil.copy(CORPORA[2] / "train_rand_split.jsonl", tmp_path)
    (tmp_path / "cose_train_v1.11.jsonl").write_text('{"id": "q9", "explanation": {"open-ended": "So."}}')
    with pytest.raises(InputError, match=r"row 1: .*same version"):
        read_cose([tmp_path])


def test_the_real_corpora_have_their_documented_sizes():
    assert len(read_esnli([shared_file("esnli")])[1]) == 9_842
    assert len(read_cose([shared_file("cose")])) == 7_610
