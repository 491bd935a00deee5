"""A backup moves a relay from one kind of database to the other."""

from tests.postgres.cluster import cluster
from tests.support.homes import until
from tests.support.relays import Api, RelayProcess


def test_from_sqlite_to_postgresql_and_back(machines):
    relay, a = RelayProcess(machines("relay")), machines("a")
    relay.host(a)
    api, key = Api.invited(a, "chat", "ann"), relay.key
    posted = [api.post("chat", "on SQLite", client_id="first")]
    with cluster() as postgres:
        for number, database in enumerate([postgres.new_database(), ""]):
            backup = machines.folder / f"backup-{number}"
            relay.admin("backup", backup)
            relay.stop()
            relay.data = machines.folder / f"data-{number}"
            relay.home.env["TAILROOM_DATABASE"] = database
            relay.admin("restore", backup)
            relay.start()
            until(lambda: api.call("GET", "/v1/rooms")[0] == 200)
            assert (relay.key, api.messages("chat")) == (key, posted)
            assert api.post("chat", "again", client_id="first") == posted[0]
            posted.append(api.post("chat", f"after move {number}"))
