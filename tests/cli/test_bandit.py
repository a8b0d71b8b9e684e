import csv
import random

import pytest
from click.testing import CliRunner

from clickwise.cli.main import main


def bandit(*arguments):
    return CliRunner().invoke(main, ["bandit", "--iterations", "3", "--visits", "400", *map(str, arguments)])


def games(path, header="user,item,gain", mark=","):
    dice = random.Random(0)
    rows = [
        (user, game, dice.choice([5, 7]) if dice.random() < rate else 1)
        for user in range(100)
        for game, rate in [("chess", 0.2), ("=go()", 0.8), ("dice", 0.4)]
    ]
    path.write_text(header + "\n" + "".join(mark.join(map(str, row)) + "\n" for row in rows))
    return path


def test_the_table_and_plot(tmp_path):
    table, plot = tmp_path / "visits.csv", tmp_path / "rewards.png"
    result = bandit(games(tmp_path / "games.csv"), "--threshold", 5, "--table", table, "--plot", plot)
    assert result.stdout.count("=go() (") == 3
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert len(rows) == 3 * 3 * 400
    total = sum(int(row["reward"]) for row in rows[:400])
    assert (rows[399]["visit"], int(rows[399]["total_reward"])) == ("400", total)
    assert float(rows[399]["fraction_rewarded"]) == total / 400 > 0.7
    assert {row["item"] for row in rows} == {"chess", "'=go()", "dice"}
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_saved_sheet_and_the_usual_threshold_give_the_same_result(tmp_path):
    clean = bandit(games(tmp_path / "a.csv"), "--threshold", 5)
    saved = bandit(games(tmp_path / "b.csv", "Games;;\n\nUser ID;Game;Reward", ";"))
    assert (saved.exit_code, saved.stdout) == (0, clean.stdout)


def test_events_and_bad_propensities(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("user,item,kind,value\nu,a,view,\nu,b,view,\nu,b,purchase,9\nv,a,view,\n")
    assert "3 rows, 2 users, 2 items. A gain of 5" in bandit(path).stdout
    path.write_text("item,click,propensity\na,1,0.5\nb,0,0.5\nb,1,0\n")
    result = bandit(path)
    assert "line 4: a propensity must be above 0" in result.stderr
    assert "as logged            0.5000" in result.stdout


@pytest.mark.parametrize(
    "flags", [("--policy", "ucb"), ("--plot", "x.doc"), ("--table", "no/such/x.csv"), ("--visits", 10**9)]
)
def test_wrong_calls(tmp_path, flags):
    assert bandit(games(tmp_path / "games.csv"), *flags).exit_code == 2
