"""A claim that lapses unless it is renewed, so that it ends with a holder that was killed or cut off."""

import os
import time
from contextlib import suppress

from gate.pull_requests.service.database import UNAVAILABLE, Database, leases

WORKER_PREFIX = "worker:"
# The holder gives up this early, so that a request it has sent is answered before anyone takes over.
_SAFE_SHARE = 2 / 3


class Lease:
    def __init__(self, database: Database, name: str, seconds: float) -> None:
        self._database, self._name, self._seconds = database, name, seconds
        self.holder = os.urandom(8).hex()
        self.safe_until = 0.0
        """By `time.monotonic`."""

    def take(self) -> bool:
        """Also renews it. False while another holds it, or the database is away."""
        database, asked = self._database, time.monotonic()
        claim = {"holder": self.holder, "expires": database.now + self._seconds}
        is_free = (leases.c.holder == self.holder) | (leases.c.expires < database.now)
        statement = database.insert(leases).values(name=self._name, **claim)
        upsert = statement.on_conflict_do_update(index_elements=["name"], set_=claim, where=is_free)
        with suppress(*UNAVAILABLE):
            if database.run(lambda connection: connection.scalar(upsert.returning(leases.c.name)), patience=0.1):
                self.safe_until = asked + self._seconds * _SAFE_SHARE
                return True
        return False

    def release(self, after: float = 0) -> None:
        ours = (leases.c.name == self._name) & (leases.c.holder == self.holder)
        statement = leases.update().values(expires=self._database.now + after) if after else leases.delete()
        with suppress(*UNAVAILABLE):
            self._database.change(statement.where(ours), patience=1)
