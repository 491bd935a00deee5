"""What an agent's Edit tool does: one replacement in each save."""

import pytest

from tests.healing.test_every_view import LATER, OTHER, append, change, is_stored, machine, shows
from tests.healing.test_stale_saves import TITLE, read, save, served
from tests.healing.world import World

LOGS = {
    "flat": ("", "[{1} {0}] {2}\n".format),
    "learned": ("### [{time}] {name}", "### [2027-01-04 {1}] {0}\n{2}\nStatus: done\n\n".format),
    "no header": ("", "## 2027-01-04 {1}\n{2}\nStatus: done\n\n".format),
}


@pytest.fixture
def world(tmp_path):
    with World(tmp_path, ("ann", "bob", "cy")) as made:
        yield made


@pytest.fixture(params=LOGS)
def log(request, tmp_path):
    """Newest first, with two of bob's entries at the end of the host's file."""
    header, entry = LOGS[request.param]
    with World(tmp_path, ("ann", "bob", "cy"), header) as made:
        old = [entry("ann", f"03:{n}0", f"Finished step {'I' * n}.") for n in (4, 3, 2, 1)]
        append(made, "ann", TITLE + "".join(old), wait=40)
        new = [entry("bob", "04:00", "Fixed the logout."), entry("bob", "04:01", "Key is k3y9fw2q")]
        for each in new:
            append(made, "bob", each, wait=40)
        yield made, old, new


@pytest.mark.parametrize("which", ["own", "another's", "the last"])
@pytest.mark.parametrize("cuts_first", [True, False])
def test_an_entry_that_is_moved_in_two_saves_does_not_cross_again(log, which, cuts_first):
    world, old, new = log
    places = {"own": (old[0], old[2]), "another's": (new[0], TITLE), "the last": (new[1], TITLE)}
    (entry, above), ann = places[which], machine(world, "ann")
    before = served(world), machine(world, "bob").text
    if cuts_first:
        change(world, "ann", entry, "")
    change(world, "ann", above, above + entry)
    if ann.text.count(entry) > 1:
        upper, _, lower = (
            ann.text.partition(entry) if which == "own" else ann.text.rpartition(entry)
        )
        save(world, "ann", upper + lower)
    assert (served(world), machine(world, "bob").text) == before
    assert ann.text.count(entry) == 1 and above + entry in ann.text
    change(world, "ann", "k3y9fw2q", "REDACTED")
    assert "k3y9fw2q" not in served(world)


def test_a_daily_job_that_writes_at_the_top_is_heard_each_day(world):
    job, rest = "[09:00 ann] the nightly build passed\n", OTHER + LATER
    append(world, "ann", job + rest)
    save(world, "ann", job + job + rest)
    assert machine(world, "bob").text.count(job) == 2


@pytest.mark.parametrize(
    "placeholder",
    ["[REDACTED: api key]", "[API key removed]", "<!-- secret removed -->", "_(removed by ann)_"],
)
@pytest.mark.parametrize("below", ["", LATER], ids=["last", "inside"])
def test_a_message_is_replaced_by_a_remark_that_it_was_removed(world, placeholder, below):
    append(world, "cy", OTHER)
    append(world, "ann", secret := "[10:02 ann] the key is sk-live\n")
    append(world, "cy", below)
    change(world, "ann", secret, placeholder + "\n")
    shows(world, ("cy", OTHER + below), (None, placeholder))
    assert not is_stored(world, "sk-live")


@pytest.mark.parametrize("secret", ["sk-live-{}\n", "[10:0{0} ann] use sk-live-{0}\n"])
@pytest.mark.parametrize("is_last", [False, True])
def test_a_text_is_overwritten_with_asterisks(world, secret, is_last):
    for n in (2, 3):
        append(world, "cy", f"[10:0{n} cy] which key?\n")
        append(world, "ann", secret.format(n))
        if not is_last:
            append(world, "cy", f"[10:0{n} cy] remove that\n")
        change(world, "ann", secret.format(n), "********\n")
        assert not is_stored(world, "sk-live")
        for name in ("ann", "bob"):
            found = [each.author for each in machine(world, name).messages() if "*" in each.raw]
            assert found == [None] * (n - 1) and "sk-live" not in "".join(read(world, name))


@pytest.mark.parametrize("added", ["branch deleted\n", "*****\n[10:05 ann] next\n"])
def test_a_stale_save_that_adds_no_placeholder_erases_nothing(world, added):
    append(world, "cy", OTHER)
    append(world, "cy", LATER)
    save(world, "ann", OTHER + added)
    assert LATER in served(world) and LATER in machine(world, "ann").text


@pytest.mark.parametrize(
    ("lost", "new"),
    [
        ("本番へのデプロイを開始します。", "手が空いたらログイン画面のレビューをお願いします。"),
        ("开始部署生产环境。", "有空的话请帮忙看一下登录页面。"),
    ],
)
def test_a_sentence_without_spaces_is_no_edit_of_the_one_that_a_stale_save_lost(world, lost, new):
    lost, new = (f"[10:02 ann] {each}\n" for each in (lost, new))
    append(world, "cy", OTHER)
    append(world, "ann", lost)
    save(world, "ann", OTHER + new)
    shows(world, ("cy", OTHER), ("ann", lost + new))


@pytest.mark.parametrize("label", ["**Update:**", "Edit (10:30):", "PS:"])
def test_an_afterthought_below_an_earlier_message_is_part_of_it(world, label):
    append(world, "bob", own := "[10:00 bob] ran lint\n")
    append(world, "cy", OTHER)
    change(world, "bob", own, longer := f"{own}{label} it fails on main\n")
    assert read(world, "ann") == [longer.strip(), OTHER.strip()]


@pytest.mark.parametrize("appended", [1, 22])
def test_read_sorts_the_two_ends_of_a_log_by_time(tmp_path, appended):
    header, entry = LOGS["learned"]
    with World(tmp_path, ("ann", "bob"), header) as world:
        entries = [entry("ann", f"03:{n}", f"step {n}") for n in range(10, 20)]
        append(world, "ann", TITLE + "".join(entries[::-1]), wait=40)
        entries += [entry("bob", f"04:{n + 10}", f"job {n}") for n in range(appended)]
        append(world, "bob", "".join(entries[10:]))
        entries.append(entry("ann", "05:00", "the newest"))
        change(world, "ann", TITLE, TITLE + entries[-1])
        wanted = [each.strip() for each in entries]
        for count in (1, 3, 20, 99):
            assert read(world, "ann", count) == wanted[-count:]


@pytest.mark.parametrize("new", ["REDACTED", "$TOKEN"])
def test_replacing_a_word_in_both_versions_of_a_message_brings_no_notice(world, new):
    append(world, "bob", "[10:00 bob] the token is k3y9fw2q, for the staging databse\n")
    append(world, "cy", OTHER)
    change(world, "bob", "databse", "database")
    append(world, "cy", LATER)
    change(world, "ann", "k3y9fw2q", new)
    edited = f"[10:00 bob] the token is {new}, for the staging database\n"
    assert "not sent" not in machine(world, "ann").text
    shows(world, ("bob", edited), ("cy", OTHER), ("cy", LATER))
    assert not is_stored(world, "k3y9fw2q")


BULLETS = "\n- the parser handles nested lists\n- @bob please run the orders migration\n"


@pytest.mark.parametrize("below", ["", OTHER])
def test_a_new_title_is_an_edit_of_a_log_with_no_header(world, below):
    append(world, "ann", "# Agent log\n" + BULLETS)
    append(world, "cy", below)
    change(world, "ann", "Agent log", "Team notes")
    shows(world, (None, "# Team notes\n" + BULLETS), ("cy", below))


def test_a_guests_new_title_takes_none_of_the_hosts_text_along(world):
    append(world, "ann", text := "# Agent log\n" + BULLETS)
    change(world, "bob", "Agent log", "Team notes")
    assert served(world) == text
    assert "only the host can edit" in machine(world, "bob").text


def test_another_entry_with_the_same_result_is_no_edit_of_a_lost_one(world):
    append(world, "ann", top := "# Agent log\n\n")
    append(world, "ann", "## linux\n" + BULLETS)
    save(world, "ann", top + "## windows\n" + BULLETS)
    assert served(world).count(BULLETS) == 2


def test_a_forgotten_entry_with_a_blank_line_brings_no_notice_for_another(tmp_path):
    entry = "## 2027-01-04 09:{} - {}\n\n{}\n\n".format
    with World(tmp_path, ("ann", "bob"), "## {time} - {name}") as world:
        append(world, "ann", entry(10, "ann", "the staging token is k3y9fw2q"))
        machine(world, "ann").mirror.replica.forget(lambda *_: True, True)
        machine(world, "ann").step()
        world.pass_time(4)
        assert "k3y9fw2q" not in served(world)
        append(world, "bob", "\n" + entry(12, "bob", "export is slower"))
        assert "not sent" not in machine(world, "bob").text
        assert "export is slower" in served(world)


def test_a_title_above_messages_is_edited(world):
    append(world, "ann", "# Team chat\n\n" + OTHER.replace("cy", "ann"))
    change(world, "ann", "Team", "Release")
    shows(world, (None, "# Release chat"), ("ann", OTHER.replace("cy", "ann")))


@pytest.mark.parametrize("log", ["learned"], indirect=True)
def test_an_edited_title_is_not_the_newest_entry(log):
    world, *_ = log
    before = read(world, "bob")
    change(world, "ann", TITLE.strip(), TITLE.strip() + ", January")
    assert "January" in served(world)
    assert read(world, "bob") == before
