"""The corpus readers, on clean, untidy and damaged files."""

import io
import json
import os
import random
import re
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from mogp import InputError
from mogp.core.acts import parse_acts
from mogp.corpora import archives
from mogp.corpora.corpus import Corpus, Hypothesis, LoggedDialogue, LoggedTurn
from mogp.corpora.dialogue_logs import dialogue_line
from mogp.corpora.reading import read_logs
from mogp.learners.hybrid.dialogues.annotation import annotate

FIXTURES = Path(__file__).parents[1] / "fixtures"
CSV, JSONL = ((FIXTURES / name).read_text() for name in ("log-1.csv", "log-1.jsonl"))
LOG = {
    "caller-id": "c",
    "system-specific": {"dialog-manager": 1},
    "turns": [
        {
            "output": {"dialog-acts": [{"act": "request", "slots": [["slot", "food"]]}]},
            "input": {
                "live": {
                    "slu-hyps": [
                        {
                            "slu-hyp": [{"act": "inform", "slots": [["this", "dontcare"]]}],
                            "score": 0.75,
                        }
                    ]
                }
            },
        }
    ],
}
LABEL = {"task-information": {"feedback": {"success": True, "questionnaire": [["?", "agree"]]}}}
CALL = {"data/a/log.json": json.dumps(LOG), "data/a/label.json": json.dumps(LABEL)}
UNIFIED = [
    {
        "finished": False,
        "turns": [
            {
                "speaker": "user",
                "dialogue_acts": {"binary": [{"intent": "request", "slot": "a b"}]},
            },
            {"speaker": "system", "dialogue_acts": {"binary": []}},
        ],
    }
]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def packed(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
    elif path.suffix:
        with tarfile.open(path, f"w:{path.suffix[1:].removeprefix('tar')}") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
    else:
        for name, text in files.items():
            written(path / name, text)
    return path


@pytest.mark.parametrize("name", ["log-1.csv", "log-1.jsonl"])
def test_the_stored_log_formats(name):
    first, second = read_logs(FIXTURES / name).dialogues
    assert (first.user, first.system, len(first.turns)) == ("ann", "old", 4)
    assert first.turns[1] == LoggedTurn("user", first.turns[1].acts, 0.8, True)
    assert [str(i) for act in first.turns[1].acts for i in act.items] == ["area=north", "food=thai"]
    assert first.outcome == {"success": 1, "task_ease": 0.75}
    assert (second.turns[1], second.outcome["task_ease"]) == (LoggedTurn("user", (), 0.25), 0)


def test_the_gaps_that_r_writes_are_empty_cells(tmp_path):
    clean = FIXTURES / "log-1.csv"
    (tmp_path / "r.csv").write_text(re.sub(",(?=,)", ",NA", clean.read_text()))
    assert read_logs(tmp_path / "r.csv").dialogues == read_logs(clean).dialogues


def test_headings_as_people_type_them(tmp_path):
    header, rows = CSV.split("\n", 1)
    typed = {
        "dialogue": "dialogue_id",
        "user": "User ID",
        "acts": "Dialog Acts",
        "confidence": "ASR confidence",
        "success": "Success?",
        "task_ease": "Task ease (1-5)",
    }
    header = ",".join(typed.get(name, name) for name in header.split(",")) + ",Agent mood"
    rows = re.sub(",(?=,)", ",NULL", rows)
    corpus = read_logs(written(tmp_path / "a.csv", f"{header}\n{rows}"))
    assert corpus.dialogues == read_logs(FIXTURES / "log-1.csv").dialogues
    (note,) = corpus.notes
    assert "ASR confidence (as confidence)" in note
    assert note.endswith("Ignored: Agent mood.")


def test_an_ignored_heading_that_may_be_a_missing_field_is_pointed_out(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        "dial_id,Worker ID,speaker,acts,STT confidence level,Task completed?\n1,a,system,bye,<NA>,1"
    )
    corpus = read_logs(path)
    assert corpus.dialogues[0].user == "a"
    assert corpus.notes[0].endswith(
        "Ignored: Task completed?. If 'Task completed?' is the success, rename it success."
    )
    path.write_text("dialogue,speaker,acts,Was the call successful? (yes or no)\n1,system,bye,no")
    assert read_logs(path).dialogues[0].outcome == {"success": 0}


def test_json_fields_are_matched_and_reported_too(tmp_path):
    text = JSONL.replace('"user":', '"mood": 1, "userId":').replace("confidence", "asr_confidence")
    corpus = read_logs(written(tmp_path / "a.jsonl", text))
    assert corpus.dialogues == read_logs(FIXTURES / "log-1.jsonl").dialogues
    assert corpus.notes[0].endswith("Ignored: mood.")


def test_a_named_outcome_replaces_success(tmp_path):
    path = written(tmp_path / "a.csv", "dialogue,speaker,acts,success,Booked?\n1,system,a,no,yes")
    assert read_logs(path, "booked").dialogues[0].outcome == {"success": 1}
    with pytest.raises(InputError, match="has no outcome 'sold'"):
        read_logs(path, "sold")


NUMBERED = "dialogue,turn,speaker,acts\n1,1,system,a\n1,1,user,b\n2,1,system,c\n"
UNNUMBERED = "dialogue,speaker,acts\n1,system,a\n1,user,b\n2,system,c\n2,system,c\n"
NAMED = '{"dialogue_id": 7, "turns": [{"speaker": "system", "acts": "a"}]}\n'


@pytest.mark.parametrize(
    ("name", "once", "message"),
    [
        ("a.csv", NUMBERED, "line 6: turn 1 of dialogue '1' repeats line 2"),
        ("a.csv", UNNUMBERED, "line 7: dialogue '1' repeats line 2"),
        ("a.jsonl", NAMED, "line 2: dialogue '7' repeats the one at line 1"),
    ],
)
def test_an_export_appended_twice_is_refused(tmp_path, name, once, message):
    assert read_logs(written(tmp_path / name, once)).dialogues
    with pytest.raises(InputError, match=message):
        read_logs(written(tmp_path / name, once * 2))


@pytest.mark.parametrize("copies", [1, 2, 3])
def test_an_export_of_nameless_dialogues_counts_once_however_often_it_was_appended(
    tmp_path, copies
):
    calls = ({"turns": [{"speaker": "system", "acts": f"ask(slot{n})"}]} for n in range(20))
    text = "".join(json.dumps(call) + "\n" for call in calls) * copies
    corpus = read_logs(written(tmp_path / "a.jsonl", text))
    assert len(corpus.dialogues) == 20
    assert ("counted once" in corpus.notes[-1]) == (copies > 1)


def test_a_written_dialogue_reads_back(tmp_path):
    heard = (Hypothesis(parse_acts('inform(food="a, b")'), 0.25),)
    reply = LoggedTurn("user", parse_acts("bye"), 0.5, alternatives=heard, said=())
    outcome = {"success": 0.0, "task_ease": 0.75}
    dialogue = LoggedDialogue("ann", "", (LoggedTurn("system", ()), reply), outcome)
    assert read_logs(written(tmp_path / "a.jsonl", dialogue_line(dialogue))).dialogues == [dialogue]


def test_a_spreadsheets_csv_reads_like_a_clean_one(tmp_path):
    untidy = (
        "\ufeffCalls in May\r\n\r\n"
        "Dialogue;Turn;User;System;Speaker;Acts;Confidence;Text;Success;Task Ease\r\n"
        'Call 1;2;Ann;;User;"Inform(area=north, food=thai)";0,8;thai;;\r\n'
        ";1;;OLD; SYSTEM ;request(area);;Which?;;\r\n;;;;;;;;;\r\n"
        "call 2;1;bo;new;system;request(area);;;0.0;1\r\n"
        'call 1;3;ANN;;system;"offer(name); inform(food)";;;;\r\n'
        "call 1;4;;;user;bye;95%;;YES;4,0\r\n"
        "call 2;2;;;user;;0,25;;FALSE;\r\n"
    )
    found = read_logs(written(tmp_path / "calls.CSV", untidy))
    assert found.dialogues == read_logs(FIXTURES / "log-1.csv").dialogues


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV.replace("0.95", "1.5"), "a.csv, line 5: confidence"),
        ("a.csv", CSV.replace("user,bye", "robot,bye"), "a.csv, line 5: speaker"),
        ("a.csv", CSV.replace("bye", "bye("), "a.csv, line 5: acts: cannot read"),
        ("a.csv", CSV.replace("0.25,,false", "0.25,,true"), "line 7: success is True, but False"),
        ("a.csv", CSV.replace("acts", "moves"), "has no column 'acts'"),
        ("a.jsonl", JSONL.replace('"task_ease": 1', '"task_ease": 7'), "line 3: task_ease"),
        ("a.jsonl", JSONL + "{", "a.jsonl, line 4: not valid JSON"),
        ("a.jsonl", JSONL + "[" * 5000, "a.jsonl, line 4: not valid JSON"),
        ("a.jsonl", JSONL + JSONL, "line 4: a second log starts here"),
        ("a.jsonl", JSONL.replace('"format": 1', '"format": 2'), "has format 2"),
        ("a.json", '[{"turns": 3}]', "a.json (as ConvLab-3 data), dialogue 1: turns"),
        ("a.xlsx", "", "is no log"),
        ("a.zip", "text", "cannot read"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_logs(written(tmp_path / name, content))


@pytest.mark.parametrize("name", ["folder", "a.zip", "a.tar", "a.tar.gz", "a.tar.xz"])
def test_dstc2_in_any_wrapping(tmp_path, name):
    (call,) = read_logs(packed(tmp_path / name, CALL)).dialogues
    assert call.turns == (
        LoggedTurn("system", parse_acts("request(food)")),
        LoggedTurn("user", parse_acts("inform(=dontcare)"), 0.75),
    )
    assert (call.user, call.system) == ("c", "manager 1")
    assert call.outcome == {"perceived_success": 1, "comprehension_ease": 0.75}


@pytest.mark.parametrize(("answer", "ease"), [("disagree", 0.125), ("Lightly disagree", 0.25)])
def test_dstc3s_other_answers(tmp_path, answer, ease):
    label = json.dumps(LABEL).replace("agree", answer)
    (call,) = read_logs(packed(tmp_path / "a", {**CALL, "data/a/label.json": label})).dialogues
    assert call.outcome["comprehension_ease"] == ease


def test_convlab_data_with_another_outcome_and_gaps(tmp_path):
    turns = [{"speaker": "user"}, {"speaker": "system", "utterance": "Hello."}]
    data = [{"turns": turns, "Won": 1}, {"turns": turns[:1]}, {"turns": turns, "Won": None}]
    path = written(tmp_path / "a.json", json.dumps(data))
    assert read_logs(path).success() is None
    corpus = read_logs(path, "won")
    assert [dialogue.outcome for dialogue in corpus.dialogues] == [{"success": 1}, {}]
    assert corpus.notes == ("Skipped 1 of 3 dialogues, for having no system turn.",)
    with pytest.raises(InputError, match="no field 'lost'; it has 'turns', 'Won'"):
        read_logs(path, "lost")
    with pytest.raises(InputError, match="dialogue 1: turns must be true or false"):
        read_logs(path, "turns")


def test_a_broken_call_is_named(tmp_path):
    with pytest.raises(InputError, match=r"data/a/log\.json: not valid JSON .* line 2"):
        read_logs(packed(tmp_path / "a.zip", {**CALL, "data/a/log.json": "{\n]"}))


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_archives_write_nothing_and_expand_within_limits(tmp_path, name, monkeypatch):
    (tmp_path / "inside").mkdir()
    monkeypatch.chdir(tmp_path / "inside")
    path = packed(Path(name), {"../out/dialogues.json": json.dumps(UNIFIED) + " " * 50_000})
    assert read_logs(path).dialogues[0].outcome == {"success": 0}
    assert sorted(found.name for found in tmp_path.rglob("*")) == [name, "inside"]
    for limit in ("MAX_FILE_BYTES", "MAX_ARCHIVE_BYTES"):
        with monkeypatch.context() as patch:
            patch.setattr(archives, limit, 40_000)
            with pytest.raises(InputError, match="unpacks to over"):
                read_logs(path)


def test_the_real_corpora(data_dir):
    sample = read_logs(data_dir / "corpora" / "dstc2-sample").dialogues
    assert sorted(call.outcome["perceived_success"] for call in sample) == [0] * 4 + [1] * 8
    assert {call.turns[0].acts for call in sample} == {parse_acts("welcomemsg")}
    camrest = read_logs(data_dir / "corpora" / "camrest" / "data.zip")
    assert (len(camrest.dialogues), camrest.answers("success").sum()) == (676, 650)
    assert sum(len(dialogue.turns) for dialogue in camrest.dialogues) == 5488
    replies = [turn for call in sample for turn in call.turns[1::2]]
    assert all(turn.said is not None for turn in replies)
    assert [sum(s for _, s in turn.hypotheses) for turn in replies] == pytest.approx(
        [1] * len(replies), abs=1e-3
    )
    for path, count in (("woz/data.zip", 1200), ("multiwoz/dummy_data.json", 10)):
        corpus = read_logs(data_dir / "corpora" / path)
        assert (len(corpus.dialogues), corpus.success()) == (count, None)


def mutated(content, rng):
    pieces = [
        b"null",
        b"[]",
        b"{}",
        b'""',
        b"-1",
        b"1e999",
        b"NaN",
        b"\xff",
        b"\0",
        b"(",
        b'"',
        b"\n",
    ]
    for _ in range(rng.randint(1, 3)):
        token = rng.choice(list(re.finditer(rb'"[^"]*"|[\w.]+|\[[^][]*\]|.', content, re.DOTALL)))
        new = rng.choice([*pieces, b"", token[0] * 2, rng.randbytes(1), b"9" * 30])
        content = content[: token.start()] + new + content[token.end() :]
    return content


@pytest.mark.parametrize(
    "name",
    [
        "log-1.csv",
        "log-1.jsonl",
        "collected-1.jsonl",
        "a.json",
        "log.json",
        "label.json",
        "a.zip",
        "a.tar",
    ],
)
def test_a_mutated_file_is_read_or_refused(tmp_path, name):
    """Set MOGP_FUZZ to a number of rounds for a longer run."""
    source = path = tmp_path / name
    if name in ("log.json", "label.json"):
        source, path = packed(tmp_path, CALL), tmp_path / "data" / "a" / name
    elif name == "a.json":
        written(path, json.dumps(UNIFIED))
    elif name.startswith("a."):
        packed(path, CALL)
    else:
        written(path, (FIXTURES / name).read_bytes())
    clean, rng, read = (
        path.read_bytes().rstrip(b"\0") + b"\0" * 999 * (name == "a.tar"),
        random.Random(0),
        0,
    )
    rounds = int(os.environ.get("MOGP_FUZZ", 60))
    for _ in range(rounds):
        path.write_bytes(mutated(clean, rng))
        with suppress(InputError):
            logs = read_logs(source)
            read += 1
            if isinstance(logs, Corpus) and logs.dialogues:
                annotate(logs)
    assert read < rounds


def test_numbers_are_read_as_in_any_other_table(tmp_path):
    rows = ["1;system;hello;;yes", "1;user;bye;85 %;1,0", "1;user;bye;0,5;TRUE"]
    text = "\n".join(["dialogue;speaker;acts;confidence;success", *rows])
    (call,) = read_logs(written(tmp_path / "a.csv", text)).dialogues
    assert [turn.confidence for turn in call.turns] == [None, 0.85, 0.5]
    assert call.outcome == {"success": 1}
