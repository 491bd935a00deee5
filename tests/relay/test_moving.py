"""A backup moves a relay from one kind of database to the other."""

from tests.postgres.cluster import cluster
from tests.support.relays import Api, RelayProcess


def test_from_sqlite_to_postgresql_and_back(machines):
    relay, a = RelayProcess(machines("relay")), machines("a")
    relay.host(a)
    api, key = Api.invited(a, "chat", "ann"), relay.key
    posted = [api.post("chat", "on SQLite", client_id="first")]
    with cluster() as postgres:
        for number, database in enumerate([postgres.new_database(), ""]):
            relay.move_to(database, api)
            assert (relay.key, api.messages("chat")) == (key, posted)
            assert api.post("chat", "again", client_id="first") == posted[0]
            posted.append(api.post("chat", f"after move {number}"))
